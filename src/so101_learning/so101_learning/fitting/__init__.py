"""From logs to the figures of a profile."""
