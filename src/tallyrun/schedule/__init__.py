"""Starting pipelines at set times, and resuming what a quota or a crash paused."""
