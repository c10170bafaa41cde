"""The model kernel, and the estimator and planner that run on it."""
