"""Training for the `default` and `thorough` models."""
