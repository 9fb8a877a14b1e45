"""What `pyfacescan profile` prints."""

from __future__ import annotations

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from pyfacescan.profiling.load import Load
from pyfacescan.profiling.measure import Measurement
from pyfacescan.profiling.sweep import Trial

from . import terminal


class Tables:
    def __init__(self, quiet: bool) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False, quiet=quiet)
        self._has_printed = False

    def show_stages(self, measured: Measurement, trials: Sequence[Trial], advice: str) -> None:
        name = terminal.printable(measured.source)
        self._say(f"{name}, {measured.width}x{measured.height}: {measured.fps:,.1f} fps", "bold")
        table = _table("Stage", "Median ms", "95% ms", "99% ms", "Share", "Windows left")
        for label, stage in (*measured.stages.items(), ("total", measured.total)):
            times = (f"{ms:.3f}" for ms in (stage.median_ms, stage.p95_ms, stage.p99_ms))
            survivors = "" if stage.survivors is None else f"{stage.survivors:,.1f}"
            style = "bold" if stage is measured.total else ""
            table.add_row(terminal.printable(label), *times, f"{stage.share:.1%}", survivors, style=style)
        self._console.print(table)
        self._say(f"{measured.frames} frames, {measured.dropped} dropped, {measured.faces_per_frame:.1f} faces a frame")
        self._say(f"SIMD {measured.simd}, threads {measured.threads}, {_usage(measured)}")
        self._console.print(_sweep_table(trials) if trials else "")
        self._say(advice)

    def show_load(self, load: Load, verdict: str) -> None:
        if self._has_printed:
            self._console.print()
        self._say(f"With all settings and outputs, for {load.seconds:.0f} s", "bold")
        table = _table("Camera", "State", "Sent fps", "Searched fps", "Dropped", "Searching")
        for camera in load.cameras:
            rates = (f"{fps:.1f}" for fps in (camera.source_fps, camera.fps))
            name = terminal.printable(camera.source)
            table.add_row(name, camera.state, *rates, str(camera.dropped), f"{camera.search_share:.1%}")
        self._console.print(table)
        self._say(f"Cores {load.cores}, {_usage(load)}")
        self._console.print()
        self._say(verdict)

    def _say(self, text: str, style: str = "") -> None:
        """A terminal would break a long line within a word, and a pipe's reader wants it whole."""
        self._has_printed = True
        self._console.print(text, style=style, soft_wrap=not self._console.is_terminal)


def _table(first: str, *others: str) -> Table:
    figures = (Column(heading, justify="right", no_wrap=True) for heading in others)
    return Table(Column(first, overflow="fold"), *figures, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)


def _sweep_table(trials: Sequence[Trial]) -> Table:
    table = _table("Setting", "Value", "Detection fps", "Faces a frame", "")
    for before, trial in zip([None, *trials], trials, strict=False):
        table.add_row(
            "" if before and before.setting == trial.setting else trial.setting,
            terminal.printable(trial.value),
            f"{trial.fps:,.0f}",
            f"{trial.faces_per_frame:.2f}",
            "current" if trial.is_current else "",
            style="bold" if trial.is_current else "",
        )
    return table


def _usage(measured: Measurement | Load) -> str:
    memory = f", peak memory {measured.peak_memory_mb:.0f} MB" if measured.peak_memory_mb else ""
    return f"CPU {measured.cpu_percent:.0f}% of one core{memory}"
