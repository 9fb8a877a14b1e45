"""Run each from the repository's root, in an editable install: `python -m benchmarks.speed.tracking`."""
