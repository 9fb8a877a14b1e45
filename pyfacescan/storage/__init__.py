"""Files on disk: their names, writing them whole, and deleting old ones."""
