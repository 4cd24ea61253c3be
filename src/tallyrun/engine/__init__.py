"""Runs a pipeline. Start reading at interpreter.py."""
