"""`pyfacescan demo`."""

import argparse
from pathlib import Path

from . import watch

CLIP = Path(__file__).with_name("data") / "demo.mp4"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    watch.add_run_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from pyfacescan.sources import Camera

    return watch.run_sources([Camera(str(CLIP), name="demo")], args)
