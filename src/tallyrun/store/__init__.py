"""Everything that a run must remember. Logs, reports and listings are views of this."""
