"""How an output is doing. Any thread may read it."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass
from enum import StrEnum
from time import monotonic

_QUIET_SECONDS = 60.0

_log = logging.getLogger(__name__)


class OutputState(StrEnum):
    OK = "ok"
    STALLED = "stalled"
    FAILING = "failing"


@dataclass
class OutputStatus:
    name: str
    source: str | None = None
    state: OutputState = OutputState.OK
    reason: str = ""
    """The latest trouble. It never holds a password."""
    failures: int = 0
    lost: int = 0
    thinned: int = 0
    """Frames that an encoder was too slow for. They do not count as lost."""
    _told_of_loss_at: float = -math.inf

    @property
    def label(self) -> str:
        return f"{self.source}: --{self.name}" if self.source else f"--{self.name}"

    @property
    def is_up(self) -> bool:
        return self.state is OutputState.OK

    def fail(self, reason: str, state: OutputState = OutputState.FAILING) -> None:
        """An outage is logged once, when it begins."""
        is_new, self.state, self.reason = self.state is not state, state, reason
        self.failures += 1
        if is_new:
            _log.warning(
                "%s: %s; %s", self.label, reason, "waiting" if state is OutputState.STALLED else "trying again"
            )

    def recover(self) -> None:
        if not self.is_up:
            self.state = OutputState.OK
            _log.info("%s: it works again", self.label)

    def lose(self, reason: str = "", count: int = 1) -> None:
        self.lost += count
        if reason:
            self.reason = reason
            if monotonic() - self._told_of_loss_at > _QUIET_SECONDS:
                self._told_of_loss_at = monotonic()
                _log.warning("%s: %s", self.label, reason)
