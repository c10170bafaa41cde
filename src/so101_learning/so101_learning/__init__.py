"""Logs, fitting, training, benchmark and reports for the SO-101."""
