"""Ranking controllers, on simulated arms and on real ones."""
