import io

import numpy as np
from rich.console import Console

import pyfacescan
from pyfacescan.apps.readout import _panel
from pyfacescan.render.overlay import Overlay
from pyfacescan.sinks.screen import Screen
from pyfacescan.sinks.status import OutputStatus


def test_an_ended_source_shows_no_faces(clip):
    screen, counts = Screen("window", Overlay()), []
    with pyfacescan.watch(clip) as watch:
        for item in watch.flow(visits=False):
            screen.write(item)
            counts.append(len(screen.newest[str(clip)][1].faces))
    number, last = screen.newest[str(clip)]
    assert (counts[-2:], number, watch.statuses[0].faces) == ([1, 0], len(counts), 0)
    assert np.array_equal(screen.renderer.bgr(last), last.image)


def test_the_readout_shows_an_outputs_trouble():
    well, ill = OutputStatus("jsonl"), OutputStatus("record", "[door]")
    ill.fail("the disk is full")
    ill.lose()
    (console := Console(file=io.StringIO())).print(_panel([], [well, ill]))
    assert "[door]: --record: failing, 1 lost (the disk is full)" in console.file.getvalue()
    assert "jsonl" not in console.file.getvalue()
