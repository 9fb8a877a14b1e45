import pytest

from pyfacescan import _core


@pytest.fixture(params=_core.simd_targets())
def target(request):
    """Runs the test once on each instruction set that this processor has."""
    before = _core.simd_target()
    _core.use_simd_target(request.param)
    yield request.param
    _core.use_simd_target(before)
