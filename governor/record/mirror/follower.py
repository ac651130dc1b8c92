"""The child process that follows the journal. It can be killed at any moment with no harm done.

The parent ends it by sending the number of an event. It then exits with 0 once that event is mirrored,
or prints why it is not.
"""

import json
import math
import os
import select
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from governor.record.home import Home
from governor.record.journal import Journal
from governor.record.mirror.failures import cause, is_outage
from governor.record.mirror.loading import loading_mlflow
from governor.record.mirror.target import Target
from governor.record.pages.history import waiting

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 5
_GATHER_SECONDS, _GATHER_EVENTS = 10, 16
_ROUTINE = {"proposed", "kept", "discarded", "invalid"}
_ANSWERED_SECONDS = 20  # enough for a restart, or for a batch where the server hashes a password each request
_SET_UP_SECONDS = 120
_SECONDS_PER_EVENT = 0.5
_BYTES_PER_SECOND = 2e6
_SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # a repeated request could create a run twice
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "OMP_NUM_THREADS": "1",
}


class _Patience:
    """How long the parent is kept waiting. Time is earned by progress, so a crawl runs out of it too."""

    def __init__(self, target: Target) -> None:
        self._seconds = 15 if target.file else 5
        self._deadline = math.inf
        self._excused_until = math.inf

    def begin(self) -> None:
        self._deadline = time.monotonic() + self._seconds

    def trust(self) -> None:
        """MLflow has answered. One that never did gets less time, or every command would wait for it."""
        self._seconds = _ANSWERED_SECONDS
        self.excuse()

    def earn(self, events: int) -> None:
        self._deadline = min(self._deadline + events * _SECONDS_PER_EVENT, time.monotonic() + self._seconds)

    def excuse(self, size: int = 0, seconds: float = 0) -> None:
        """From now on the wait is MLflow's doing, apart from these seconds and the upload of these bytes."""
        self._excused_until = time.monotonic() + self._seconds + seconds + size / _BYTES_PER_SECOND

    @property
    def spent(self) -> bool:
        return time.monotonic() > max(self._deadline, self._excused_until)


def main() -> None:
    os.environ.update(_SETTINGS)
    target = Target(**json.loads(os.environ["GOVERNOR_MIRROR"]))
    patience, closing = _Patience(target), threading.Event()
    # MLflow can hang anywhere, so this thread stays free to notice the parent and the clock.
    threading.Thread(target=_follow, args=(target, patience, closing), daemon=True).start()
    while not _wait_for_parent(_POLL_SECONDS):
        pass
    goal = int(sys.stdin.readline() or 0)
    closing.set()
    patience.begin()
    reached = target.mirrored
    while reached < goal:
        _leave_if_orphaned()
        if patience.spent:
            _leave("it is too slow to wait for")
        time.sleep(0.01)
        before, reached = reached, target.mirrored
        patience.earn(max(reached - before, 0))
    _leave()


def _follow(target: Target, patience: _Patience, closing: threading.Event) -> None:
    advance, checked, back_by, written = None, False, None, -math.inf
    while True:
        last_try, more, pause = closing.is_set(), False, _POLL_SECONDS
        try:
            if not advance:
                home = Home(Path(target.home))
                advance, back_by = _connect(home, target, patience), None
            kinds = waiting(home, target.campaign, target.mirrored, _GATHER_EVENTS)
            recent = not last_try and time.monotonic() < written + _GATHER_SECONDS
            if not checked or (kinds and not (recent and _can_wait(kinds, home, target))):
                more, checked, back_by = advance(), True, None
                written = time.monotonic() if not more else -math.inf
        except Exception as error:  # noqa: BLE001 - stores and their drivers share no base class
            back_by = back_by or time.monotonic() + _ANSWERED_SECONDS
            if advance and not target.file and is_outage(error) and time.monotonic() < back_by:
                patience.begin()
            elif last_try:
                _leave(cause(error))
            else:
                pause = _RETRY_SECONDS
        if not more:
            (time.sleep if last_try else closing.wait)(pause)


def _can_wait(kinds: list[str], home: Home, target: Target) -> bool:
    """One proposal costs nearly as much to write as ten, and takes that time from those under way."""
    routine = len(kinds) < _GATHER_EVENTS and {*kinds} <= _ROUTINE
    return routine and bool(Journal(home.database, target.campaign).undecided())


def _connect(home: Home, target: Target, patience: _Patience) -> Callable[[], bool]:
    with loading_mlflow():
        from governor.record.mirror.store import ensure_store, ensure_tables
        from governor.record.mirror.writer import Writer

        ensure_store(home, target)
    patience.excuse()
    ensure_tables(home, target, lambda: patience.excuse(seconds=_SET_UP_SECONDS))
    patience.excuse()
    writer = Writer(home, target, patience.excuse)
    patience.trust()
    return writer.advance


def _wait_for_parent(seconds: float) -> bool:
    _leave_if_orphaned()
    return bool(select.select([sys.stdin], [], [], seconds)[0])


def _leave_if_orphaned() -> None:
    # The end of standard input is not enough: a fork of the parent may hold the pipe open.
    if os.getppid() != int(sys.argv[1]):
        _leave()


def _leave(failure: str = "") -> NoReturn:
    try:
        print(failure, flush=True)
    finally:
        os._exit(bool(failure))


if __name__ == "__main__":
    main()
