"""An agent step: its task, its calls, and the loop that checks and reworks its answer."""
