"""Copies of files with the faces hidden."""
