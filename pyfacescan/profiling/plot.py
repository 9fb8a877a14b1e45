"""Frame times and their breakdown, as a picture."""

from __future__ import annotations

import io

from matplotlib.figure import Figure

from .measure import Measurement


def plot_png(measured: Measurement) -> bytes:
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    title = f"{measured.source}, {measured.width}x{measured.height}: {measured.fps:,.1f} fps"
    figure.suptitle(title, parse_math=False)
    times, breakdown = figure.subplots(1, 2, width_ratios=[3, 2])
    times.plot(measured.frame_ms, linewidth=0.8)
    for label, value, style in (
        ("median", measured.total.median_ms, "-"),
        ("99th percentile", measured.total.p99_ms, "--"),
    ):
        times.axhline(value, color="0.3", linestyle=style, linewidth=0.8, label=f"{label}, {value:.2f} ms")
    times.set(xlabel="frame", ylabel="ms from one result to the next", ylim=(0, None))
    times.legend(loc="upper right")
    stages = measured.stages
    bars = breakdown.barh(list(stages), [stage.mean_ms for stage in stages.values()])
    breakdown.bar_label(bars, [f"{stage.share:.0%}" for stage in stages.values()], padding=3)
    breakdown.set_xlabel("mean ms a frame")
    breakdown.invert_yaxis()
    breakdown.margins(x=0.15)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return png.getvalue()
