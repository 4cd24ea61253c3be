"""The MCP client of every runtime, so that limits, secrets and clean-up are the same on all."""
