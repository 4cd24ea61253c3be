"""The tools that tallyrun runs itself, for any runtime."""
