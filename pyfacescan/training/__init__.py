"""Training, which needs the `train` extra. Nothing else in the library imports it."""
