"""Finding the heads to hide, and painting over them."""
