"""Files for use inside Claude Code: slash commands, and the no-code form of a pipeline."""
