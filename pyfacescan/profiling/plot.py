"""Frame times, their breakdown and the sweep, as a picture."""

from __future__ import annotations

import io
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .measure import Measurement
from .sweep import Trial


def plot_png(measured: Measurement, trials: Sequence[Trial] = ()) -> bytes:
    png = io.BytesIO()
    figure_of(measured, trials).savefig(png, format="png", dpi=110)
    return png.getvalue()


def figure_of(measured: Measurement, trials: Sequence[Trial]) -> Figure:
    heights = [4.2, 1 + 0.22 * len(trials)] if trials else [4.2]
    figure = Figure(figsize=(11, sum(heights)), layout="constrained")
    title = f"{measured.source}, {measured.width}x{measured.height}: {measured.fps:,.1f} fps"
    figure.suptitle(title, parse_math=False)
    rows = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
    times, breakdown = rows[0].subplots(1, 2, width_ratios=[3, 2])
    _draw_times(times, measured)
    _draw_breakdown(breakdown, measured)
    if trials:
        _draw_sweep(rows[1].subplots(), trials)
    return figure


def _draw_times(axes: Axes, measured: Measurement) -> None:
    axes.plot(measured.frame_ms, linewidth=0.8)
    total = measured.total
    for label, value, style in (("median", total.median_ms, "-"), ("99th percentile", total.p99_ms, "--")):
        axes.axhline(value, color="0.3", linestyle=style, linewidth=0.8, label=f"{label}, {value:.2f} ms")
    axes.set(xlabel="frame", ylabel="ms from one result to the next", ylim=(0, None))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)


def _draw_breakdown(axes: Axes, measured: Measurement) -> None:
    stages = measured.stages
    bars = axes.barh(list(stages), [stage.mean_ms for stage in stages.values()])
    axes.bar_label(bars, [f"{stage.share:.0%}" for stage in stages.values()], padding=3)
    axes.set_xlabel("mean ms a frame")
    axes.invert_yaxis()
    axes.margins(x=0.15)


def _draw_sweep(axes: Axes, trials: Sequence[Trial]) -> None:
    bars = axes.barh(
        range(len(trials)),
        [trial.fps for trial in trials],
        color=["C1" if trial.is_current else "C0" for trial in trials],
        tick_label=[f"{trial.setting}: {trial.value}" for trial in trials],
    )
    notes = [f"{trial.faces_per_frame:.2f} faces a frame{' (current)' * trial.is_current}" for trial in trials]
    axes.bar_label(bars, notes, padding=3)
    axes.set_xlabel("frames a second of detection alone")
    axes.invert_yaxis()
    axes.margins(x=0.3, y=0.02)
