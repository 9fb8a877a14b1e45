"""How training reports its progress."""

from collections.abc import Callable

Advance = Callable[[float], None]
"""Takes the share of a step that was just done."""
BeginStep = Callable[[str], Advance]
