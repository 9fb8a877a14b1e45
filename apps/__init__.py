"""The commands: arguments, wiring and terminal display."""
