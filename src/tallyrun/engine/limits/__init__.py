"""Enforcing limits on money, concurrency, tools and files."""
