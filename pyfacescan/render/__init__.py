"""Turning a result into pixels to show."""
