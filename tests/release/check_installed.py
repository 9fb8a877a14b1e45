"""Check an installed pyfacescan: what it ships, and that its demo finds faces. It needs nothing but the package."""

import json
import subprocess
import sys
import sysconfig
import tempfile
from importlib.metadata import files, version
from pathlib import Path

shipped = {path.as_posix() for path in files("pyfacescan")}
info = f"pyfacescan-{version('pyfacescan')}.dist-info"
wanted = {
    *(f"pyfacescan/{name}" for name in ("py.typed", "_core.pyi", "models/default.npz", "sinks/web/page/index.html")),
    *(f"{info}/licenses/{name}" for name in ("LICENSE", "licenses/pybind11.txt", "licenses/xsimd.txt")),
}
assert wanted <= shipped, wanted - shipped
assert {name.split("/")[0] for name in shipped} == {"pyfacescan", info, ".."}  # ".." leads to the command
assert not any(name.startswith("pyfacescan/training/weights") for name in shipped)
assert sum(name.endswith((".so", ".pyd")) for name in shipped) == 1

command = Path(sysconfig.get_path("scripts")) / "pyfacescan"
with tempfile.TemporaryDirectory() as folder:
    arguments = ["demo", "--no-window", "--duration", "2", "--jsonl", "-", "--output", "demo.mp4"]
    lines = subprocess.check_output([command, *arguments], cwd=folder, timeout=120).splitlines()
    assert sum(path.stat().st_size for path in Path(folder).iterdir()) > 1000
counts = [len(json.loads(line)["faces"]) for line in lines]
assert counts.count(2) > len(counts) / 2, counts
print(f"Python {sys.version.split()[0]}, PyAV {version('av')}: two faces in {counts.count(2)} of {len(counts)} frames")
