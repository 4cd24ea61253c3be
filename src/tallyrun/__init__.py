"""Run pipelines of AI agents unattended."""
