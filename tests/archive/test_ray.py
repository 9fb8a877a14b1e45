"""Ray runs only inside a namespace whose network is loopback alone, and whose processes all end with the test."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.mark.skipif(not find_spec("ray"), reason="this needs the `ray` extra")
@pytest.mark.parametrize("name", ["local", "two_nodes"])
def test_on_a_real_ray(need, name):
    need("unshare", "ip")
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode and os.environ.get("CI") != "true":
        pytest.skip("this system lets us make no network namespace")
    inside = Path(__file__).with_name("in_a_namespace.py")
    pytest_inside = [sys.executable, "-P", "-m", "pytest", "-q", "-p", "no:cacheprovider", inside, "-k", f"test_{name}"]
    script = 'ip link set lo up && "$@"'
    done = subprocess.run([*UNSHARE, "sh", "-c", script, "sh", *pytest_inside], capture_output=True, timeout=600)
    assert done.returncode == 0 and b" passed" in done.stdout, (done.stdout + done.stderr).decode()
