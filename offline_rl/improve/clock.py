"""Shows the progress of a candidate's fit, and ends one that would outlast its time."""

import time
from pathlib import Path

from offline_rl.progress import Observer

TICKS, TELLING_SHARE = 100, 0.1


class OutOfTime(Exception):
    pass


class Clock(Observer):
    """``place`` is that of this fit among so many. ``seconds`` are of CPU time."""

    def __init__(
        self, shown: Observer, place: tuple[int, int], seconds: float, checkpoint: Path | None
    ) -> None:
        self._shown, self._place, self._deadline = shown, place, time.process_time() + seconds
        self._began: tuple[float, float] | None = None
        self.checkpoint, self.folder = checkpoint, shown.folder

    def aside(self) -> Observer:
        return Clock(self._shown, self._place, self._deadline - time.process_time(), None)

    def advance(self, step: int, total: int) -> None:
        (done, count), now, share = self._place, time.process_time(), step / total
        self._shown.advance(round(TICKS * (done + share)), TICKS * count)
        then, earlier = self._began = self._began or (now, share)
        left = (now - then) / (share - earlier) * (1 - share) if share - earlier > TELLING_SHARE else 0.0
        if now + left > self._deadline and share < 1:
            raise OutOfTime
