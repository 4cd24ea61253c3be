"""Calling a pipeline's Python functions."""
