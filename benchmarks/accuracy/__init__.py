"""What is found and what is missed."""
