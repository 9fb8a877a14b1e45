"""The sources' and outputs' figures, for Prometheus."""

from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ...sources.status import Status
from ..status import OutputStatus


def registry_for(statuses: Sequence[Status], outputs: Sequence[OutputStatus]) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_SourceCollector(statuses))
    registry.register(_OutputCollector(outputs))
    ProcessCollector(registry=registry)
    return registry


class _SourceCollector(Collector):
    def __init__(self, statuses: Sequence[Status]) -> None:
        self._statuses = statuses

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("pyfacescan_up", "1 while frames are flowing", labels=["source"])
        for status in self._statuses:
            up.add_metric([status.name], status.is_up)
        yield up
        for family, name, attribute, meaning in (
            (CounterMetricFamily, "frames", "frames", "Frames received"),
            (CounterMetricFamily, "searched_frames", "searched", "Frames searched for faces"),
            (CounterMetricFamily, "dropped_frames", "dropped", "Frames lost because we were too slow"),
            (CounterMetricFamily, "retries", "retries", "Connections that failed or broke"),
            (GaugeMetricFamily, "faces", "faces", "Faces in the latest frame"),
            (GaugeMetricFamily, "fps", "fps", "Frames searched a second, lately"),
            (GaugeMetricFamily, "detect_seconds", "detect_seconds", "Median time to search a frame, lately"),
        ):
            metric = family(f"pyfacescan_{name}", meaning, labels=["source"])
            for status in self._statuses:
                metric.add_metric([status.name], getattr(status, attribute))
            yield metric


class _OutputCollector(Collector):
    def __init__(self, outputs: Sequence[OutputStatus]) -> None:
        self._outputs = outputs

    def collect(self) -> Iterator[Metric]:
        for family, name, attribute, meaning in (
            (GaugeMetricFamily, "up", "is_up", "1 while the output works"),
            (CounterMetricFamily, "failures", "failures", "Attempts to write that failed"),
            (CounterMetricFamily, "lost", "lost", "Lines, events, pictures, frames or files that were lost"),
            (CounterMetricFamily, "thinned_frames", "thinned", "Frames left out because the encoder was too slow"),
        ):
            metric = family(f"pyfacescan_output_{name}", meaning, labels=["output", "source"])
            for status in self._outputs:
                metric.add_metric([status.name, status.source or ""], getattr(status, attribute))
            yield metric
