"""The web page, and /metrics."""
