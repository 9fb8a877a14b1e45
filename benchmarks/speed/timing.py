"""Timing that keeps its ratios on a noisy machine."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TypeVar

Input = TypeVar("Input")
Output = TypeVar("Output")


def timed(run: Callable[[Input], Output], inputs: Sequence[Input], passes: int) -> list[tuple[float, Output]]:
    """Each input's least time in seconds, with its output. Repeating an input at once would flatter branchy code."""

    def once(each: Input) -> tuple[float, Output]:
        began = perf_counter()
        output = run(each)
        return perf_counter() - began, output

    runs = [[once(each) for each in inputs] for _ in range(passes)]
    return [min(tries, key=lambda one: one[0]) for tries in zip(*runs, strict=True)]


def mean_ms(run: Callable[[Input], object], inputs: Sequence[Input], passes: int = 3) -> float:
    return 1e3 * sum(seconds for seconds, _ in timed(run, inputs, passes)) / len(inputs)
