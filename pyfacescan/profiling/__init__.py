"""What frame rate a source gets, and what holds it back."""
