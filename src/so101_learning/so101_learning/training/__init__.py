"""Training the controllers that learn. Only this package imports torch."""
