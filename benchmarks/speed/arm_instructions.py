"""Instructions that each Arm target executes to search one photograph. Times under emulation would mean nothing.

    python -m benchmarks.speed.arm_instructions PHOTO [--model NAME] [--build FOLDER]

The first run cross-compiles the engine, which takes about a minute.
"""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from PIL import Image

from benchmarks.tables import print_table
from pyfacescan import Detector
from tests.rig.arm import PROCESSORS, build_driver, request_for


def executed(driver: Path, processor: str, request: bytes) -> int:
    """qemu logs each block of instructions when it translates it, and again each time that it runs."""
    command = ["qemu-aarch64", "-cpu", processor, "-d", "in_asm,exec,nochain", str(driver)]
    lengths: dict[int, int] = {}
    total, block = 0, None
    with TemporaryFile() as given:
        given.write(request)
        given.seek(0)
        with subprocess.Popen(command, stdin=given, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as qemu:
            for line in qemu.stderr or ():
                if line.startswith(b"Trace"):
                    total += lengths[int(line.split(b"/")[1], 16)]
                    block = None
                elif line.startswith(b"0x"):
                    if block is None:
                        lengths[block := int(line.partition(b":")[0], 16)] = 0
                    lengths[block] += 1
    if qemu.returncode:
        raise subprocess.CalledProcessError(qemu.returncode, command)
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--build", type=Path, default=Path("build/aarch64"))
    args = parser.parse_args()
    driver, detector = build_driver(args.build), Detector(args.model, threads=1)
    picture = np.asarray(Image.open(args.photo).convert("RGB").resize((640, 480)))[..., ::-1]
    rows = []
    for target, processor in PROCESSORS.items():
        once, twice = (executed(driver, processor, request_for(detector, [(0, picture)] * n, False)) for n in (1, 2))
        rows.append([f"`{target}`", f"{(twice - once) / 1e6:.1f}"])
    print_table("Target | Million instructions at 640x480", rows)


if __name__ == "__main__":
    main()
