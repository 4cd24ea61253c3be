from tallyrun.cli import main

main()
