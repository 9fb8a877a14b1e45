import subprocess

import pytest

from pyfacescan.sinks.outlet import Outlet


@pytest.fixture
def outlet_for():
    outlets = []

    def make(output):
        outlets.append(Outlet(output))
        output.start()
        return outlets[-1]

    yield make
    for outlet in outlets:
        outlet.close()


@pytest.fixture
def certificate(need, tmp_path):
    """For 127.0.0.1 and no other name. Its key is server.key."""
    need("openssl")
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout server.key"
    names = "-subj /CN=server -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        f"openssl req -x509 {key} {names} -out server.pem".split(), cwd=tmp_path, check=True, capture_output=True
    )
    return tmp_path / "server.pem"
