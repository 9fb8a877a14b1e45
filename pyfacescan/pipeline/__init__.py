"""From frames to results and events, live and in batches."""
