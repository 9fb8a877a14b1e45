"""Recall against false alarms, as a picture."""

from __future__ import annotations

import io

import numpy as np
from matplotlib.figure import Figure

from ..evaluation import Evaluation
from .summary import Summary


def plot_png(evaluation: Evaluation, summary: Summary, name: str) -> bytes:
    # With room for n false alarms, the hits that pass are those above the next one.
    cutoffs = np.append(np.sort(evaluation.alarm_scores)[::-1], -np.inf)
    hits = np.sort(evaluation.hit_scores)
    recalls = (len(hits) - np.searchsorted(hits, cutoffs, side="right")) / max(summary.faces, 1)
    rates = np.arange(len(cutoffs)) / summary.images
    widest = max(1.5 * rates[-1], 1.0)

    figure = Figure(figsize=(7, 4.6), layout="constrained")
    figure.suptitle(f"{name}: {summary.faces:,} faces in {summary.images:,} images", parse_math=False)
    axes = figure.subplots()
    axes.step(np.append(rates, widest), np.append(recalls, recalls[-1]), where="post")
    for point, marker, role in (
        (summary.current, "s", "in use"),
        (summary.chosen, "o", f"for {summary.chosen.allowed:g} false alarms"),
    ):
        label = f"threshold {point.threshold}, {role}"
        axes.plot(point.false_alarms, point.recall or 0, marker, label=label, clip_on=False)
    axes.set_xscale("symlog", linthresh=10 ** np.floor(-np.log10(summary.images)), linscale=0.3)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="false alarms per image", ylabel="recall", xlim=(0, widest), ylim=(0, 1.01))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(png := io.BytesIO(), format="png", dpi=110)
    return png.getvalue()
