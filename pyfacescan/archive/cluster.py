"""Files shared out over a Ray cluster, which does the scheduling and the retries."""

from __future__ import annotations

import logging
import os
import pickle
import secrets
import signal
import site
import tempfile
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from itertools import groupby, islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray._private import ray_constants
from ray.exceptions import LocalRayletDiedError, RayError, RaySystemError, RayTaskError

from ..media.packets import Packet
from ..sources.address import redact
from ..sources.files import IMAGE_SUFFIXES, FileSource
from .cores import Searches
from .findings import Failure, decoded, encoded, packed
from .job import Job

# A task costs Ray about as much as a small photograph costs us.
_MOST_IMAGES_IN_A_TASK = 64
# Files are given in order, so the others need work while a long one is awaited.
_TASKS_AHEAD_FOR_A_CORE = 16
_TASKS_BETWEEN_COUNTS = 32
_TOKEN_FILE = ".ray/auth_token"


def on_ray(job: Job, paths: Sequence[str], address: str) -> Searches:
    """Workers read the files at the same paths, and send back records and crops."""
    if not paths:
        return
    with _connected(address, job.detector.threads):
        cluster = _Cluster(replace(job, overlays={}).on_one_core())
        size = max(1, min(_MOST_IMAGES_IN_A_TASK, len(paths) // (4 * cluster.cores())))
        batches = _batches(paths, size)
        ahead: deque[tuple[list[str], Any]] = deque()
        try:
            while True:
                room = max(0, _TASKS_AHEAD_FOR_A_CORE * cluster.cores() - len(ahead))
                ahead.extend((batch, cluster.submit(batch)) for batch in islice(batches, room))
                if not ahead:
                    return
                for path, data in zip(ahead[0][0], cluster.collect(*ahead[0]), strict=True):
                    file = FileSource(Path(path))
                    findings = decoded(data, file.name)
                    yield file, job.complete(file, findings) if job.overlays else iter(findings)
                ahead.popleft()
        finally:
            for _, task in ahead:
                ray.cancel(task)


class _Cluster:
    def __init__(self, job: Job) -> None:
        self._job = ray.put(pickle.dumps(job))
        self._search = ray.remote(num_cpus=1)(_search)
        self._version, self._cores, self._asked = version("pyfacescan"), 1, 0

    def cores(self) -> int:
        """Nodes come and go."""
        if self._asked % _TASKS_BETWEEN_COUNTS == 0:
            self._cores = max(1, int(ray.cluster_resources().get("CPU", 0)))
        self._asked += 1
        return self._cores

    def submit(self, batch: list[str]) -> Any:
        return self._search.remote(self._version, self._job, Path.cwd(), batch)

    def collect(self, batch: list[str], task: Any) -> list[bytes]:
        try:
            return list(ray.get(task))
        except RayTaskError as error:  # no file causes this, so no other would fare better
            reason = str(error).strip().splitlines()[-1]
            raise OSError(f"a Ray worker cannot run pyfacescan {self._version}: {reason}") from None
        except (LocalRayletDiedError, RaySystemError) as error:
            raise OSError(f"the connection to Ray is lost ({type(error).__name__})") from None
        except RayError as error:
            # Ray has tried several times, so one of these files may be what kills a worker.
            if len(batch) == 1:
                return [encoded([packed(Failure(f"Ray gave up on it ({type(error).__name__})", False))])]
            alone = [([path], self.submit([path])) for path in batch]
            return [self.collect(*each)[0] for each in alone]


def _search(wanted_version: str, job: bytes, folder: Path, batch: list[str]) -> list[bytes]:
    if (own := _own_version()) != wanted_version:
        raise RuntimeError(f"it has pyfacescan {own}")
    files = (FileSource(folder / path, FileSource(Path(path)).name) for path in batch)
    return [
        encoded(packed(each) for each in _job_of(job).search(file) if not isinstance(each, Packet)) for file in files
    ]


@lru_cache(1)
def _own_version() -> str:
    return version("pyfacescan")


@lru_cache(1)
def _job_of(data: bytes) -> Job:
    job: Job = pickle.loads(data)
    return job


def _batches(paths: Sequence[str], size: int) -> Iterator[list[str]]:
    for are_images, run in groupby(paths, lambda path: path[path.rfind(".") :].lower() in IMAGE_SUFFIXES):
        while batch := list(islice(run, size if are_images else 1)):
            yield batch


@contextmanager
def _connected(address: str, cores: int) -> Iterator[None]:
    if ray.is_initialized():  # the caller's own connection is used, and left open
        yield
        return
    with ExitStack() as stack:
        options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="pyfacescan-ray-"))
        stack.callback(ray.shutdown)
        try:
            with _own_sigterm():
                if address == "local":
                    with _kept_to_this_machine(home):
                        ray.init("local", num_cpus=cores, num_gpus=0, include_dashboard=False, **options)
                else:
                    ray.init(address, **options)
        except (OSError, RuntimeError, ValueError, RayError) as error:
            reason = str(error).strip().partition("\n")[0].replace(address, redact(address))
            raise OSError(f"cannot use Ray at {redact(address)}: {reason}") from None
        yield


@contextmanager
def _kept_to_this_machine(home: str) -> Iterator[None]:
    # Even with reporting off, Ray asks three clouds' metadata services where it runs, unless its home has this file.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
    (token := Path(home, _TOKEN_FILE)).parent.mkdir(0o700)
    token.touch(0o600)
    token.write_text(_token())
    environment = {
        "HOME": home,
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        # In spite of its name, this is what makes Ray listen on loopback alone on any system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    with patch.dict(os.environ, environment), patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
        yield


@lru_cache(1)
def _token() -> str:
    """Ray remembers a process's first token, so this is the user's own if there is one."""
    own = Path.home() / _TOKEN_FILE
    return own.read_text() if own.is_file() else secrets.token_hex()


@contextmanager
def _own_sigterm() -> Iterator[None]:
    """Ray would put a handler of its own in place of the program's."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
