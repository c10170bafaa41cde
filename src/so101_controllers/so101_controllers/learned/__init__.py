"""What the learning controllers run: weights, networks as plain arrays, and the memory of repeats."""
