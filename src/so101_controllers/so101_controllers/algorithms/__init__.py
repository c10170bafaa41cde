"""One short file for each controller."""
