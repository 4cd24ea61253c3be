"""Calling one agent on a runtime, within the limits on money and concurrency."""
