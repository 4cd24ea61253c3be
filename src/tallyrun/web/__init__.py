"""`tallyrun serve`: the store as live pages, and the actions that a paused run waits for."""
