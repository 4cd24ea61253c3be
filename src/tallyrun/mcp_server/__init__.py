"""tallyrun as an MCP server. Its client is a model, which may not approve or raise a cap."""
