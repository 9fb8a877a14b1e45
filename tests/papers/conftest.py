from engine.conftest import target  # noqa: F401
