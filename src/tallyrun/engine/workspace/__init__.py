"""Where steps work: a folder or a git worktree."""
