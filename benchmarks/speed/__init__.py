"""Time and memory. These need a quiet machine."""
