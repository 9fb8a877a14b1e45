"""Test data that is kept beside the repository, and not in it."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"
CLIPS, STILLS, CASES = (SHARED / "data" / name for name in ("clips", "stills", "cases"))
needs_shared = pytest.mark.skipif(
    not SHARED.exists() and os.environ.get("CI") != "true", reason="it needs the data in ../shared"
)
