"""The sinks that the options of `watch` ask for."""

from __future__ import annotations

import argparse
import os
import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from pyfacescan.pipeline.live import Watch
from pyfacescan.sinks import Sink
from pyfacescan.storage.paths import Guard, Pattern, file_stem

from . import terminal


def open_sinks(args: argparse.Namespace, results: Watch, stack: ExitStack) -> dict[str, list[Sink]]:
    """Each source's sinks, by its name. `stack` closes them."""
    pattern = Pattern(args.output) if args.output else None
    if pattern and args.segment:
        pattern = pattern.timed()
    _check(args, pattern, len(results.statuses))
    inputs = [*results.files.values(), *([Path(args.config)] if getattr(args, "config", None) else ())]
    guard, in_use = Guard(inputs, args.overwrite), {path.resolve() for path in inputs}
    sinks: dict[str, list[Sink]] = {status.name: [] for status in results.statuses}
    places: list[tuple[Pattern, str]] = []
    writers: list[Sink] = []
    stack.callback(_close_together, writers)
    for name, own in sinks.items():
        file = results.files.get(name)
        stem = file.stem if file and name == str(file) else file_stem(name)
        if pattern:
            own.append(_recording(pattern, stem, file, guard, args.segment, in_use))
            places += [(pattern, stem)] if pattern.is_timed else []
        if args.snapshots:
            from pyfacescan.sinks.pictures import Snapshots

            own.append(snapshots := Snapshots(Path(args.snapshots), stem, guard))
            places.append((snapshots.pattern, stem))
        writers += own
    shared = [stack.enter_context(closing(sink)) for sink in _shared_sinks(args, results, guard)]
    if args.keep:
        from pyfacescan.storage.retention import Retention

        stack.enter_context(closing(Retention(args.keep, places, in_use)))
    return {name: shared + own for name, own in sinks.items()}


def _check(args: argparse.Namespace, pattern: Pattern | None, sources: int) -> None:
    if args.segment and not pattern:
        raise ValueError("--segment needs --output")
    if args.keep and not (args.snapshots or (pattern and pattern.is_timed)):
        raise ValueError("--keep needs --snapshots, or --output with --segment or a time pattern")
    if args.snapshots and not args.track:
        raise ValueError("--snapshots needs tracking to tell a new face; leave out --no-track")
    if pattern and sources > 1 and "{name}" not in pattern.text:
        raise ValueError("with several sources --output needs {name} in it")


def _recording(
    pattern: Pattern, stem: str, file: Path | None, guard: Guard, segment: float | None, in_use: set[Path]
) -> Sink:
    from pyfacescan.sinks.recording.encoded import Recording, check_video_path

    first = pattern.path(stem, datetime.now())
    check_video_path(first)
    guard.check(first, replacing=not pattern.is_timed)
    return Recording(
        lambda result: guard.create(pattern.path(stem, result.utc), numbered=pattern.is_timed),
        live=True,
        sound_from=file,
        segment_seconds=segment,
        open_files=in_use,
        name=stem,
    )


def _shared_sinks(args: argparse.Namespace, results: Watch, guard: Guard) -> Iterator[Sink]:
    if args.serve:
        from pyfacescan.sinks.web.server import TOKEN_VARIABLE, Server

        host, port = args.serve
        yield (server := Server(host, port, results.statuses, os.environ.get(TOKEN_VARIABLE)))
        terminal.say(f"serving {server.url}")
    if args.jsonl:
        from pyfacescan.sinks.jsonl import JsonLines

        yield (log := JsonLines(args.jsonl, guard, live=True, only_faces=args.only_faces))
        if hasattr(signal, "SIGHUP") and args.jsonl != "-":
            signal.signal(signal.SIGHUP, lambda *_: log.reopen())
    if args.window:
        from pyfacescan.sinks.window.window import Window, has_display

        if has_display():
            yield Window(args.mirror, on_close=results.stop)
        else:
            terminal.say("no window: there is no display; carrying on without one")


def _close_together(sinks: list[Sink]) -> None:
    """One after another, the recordings of many cameras would take seconds to finish."""
    with ThreadPoolExecutor(len(sinks) or 1) as pool:
        closings = [pool.submit(sink.close) for sink in sinks]
    for each in closings:
        each.result()
