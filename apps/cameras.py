"""`pyfacescan cameras`."""

import argparse
from itertools import groupby

from . import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> int:
    from pyfacescan.sources.webcam import list_webcams

    webcams = list_webcams()
    if not webcams:
        terminal.say("no webcam was found")
    for webcam in webcams:
        print(terminal.printable(f"{webcam.number}  {webcam.device}  {webcam.description}"))
        for (pixel_format, width, height), modes in groupby(webcam.modes, key=lambda mode: mode[:3]):
            rates = ", ".join(f"{mode.fps:.4g}" for mode in modes)
            print(f"    {f'{width}x{height}':<10} {pixel_format:<8} {rates} fps")
    return 0
