"""From labelled scenes to the pictures that networks learn from."""
