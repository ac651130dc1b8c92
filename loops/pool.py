"""Hands each training run to the first weights actor that is free, and replaces those that are lost."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from governor.errors import GovernorError, InfrastructureError, RunError
from governor.log import warn
from governor.loops.actors import OutOfMemoryError, kill
from governor.loops.persistence import persist
from governor.runner.executor import Executor, Job
from governor.runner.store import Store

_LOOK_SECONDS = 5


class Crew(Protocol):
    """The weights actors of one kind of Ray."""

    def spawn(self) -> Any: ...

    def engage(self, actor: Any) -> Executor:
        """Wait until Ray has placed the actor, and check that it is fit for work."""

    def dismiss(self, actor: Any) -> None: ...

    def wait(self, seconds: float) -> None:
        """Told from time to time for how long no actor has had a place. It may give up with an error."""


class Pool:
    """Only an actor that has a place gets work, so a cluster that has shrunk holds no run back."""

    def __init__(self, crew: Crew, size: int) -> None:
        self._crew = crew
        self._changed = threading.Condition()
        self._actors: dict[Any, bool] = {}
        """And whether each has a place."""
        self._free = queue.SimpleQueue[tuple[Any, GovernorError | None]]()
        self._inside = 0
        self._closed = threading.Event()
        for _ in range(size):
            self._hire()

    def ready(self) -> None:
        """Wait for the first actor, so that a fault of set-up shows at once."""
        with self._using_ray():
            self._free.put((self._take()[0], None))

    def run(self, job: Job, inputs: Store, outputs: Store) -> str:
        forgiven = False

        def attempt() -> str:
            nonlocal forgiven
            try:
                return self._try(job, inputs, outputs)
            except OutOfMemoryError:
                # The first may be a neighbour's doing. With no verdict at all, no run could get past it.
                if forgiven:
                    raise RunError("train was killed twice, because its node ran out of memory") from None
                forgiven = True
                raise

        return persist(attempt, self._closed, warn)

    def close(self) -> None:
        """Stop all training, and wait until no thread is inside Ray: shutting it down could crash them."""
        with self._changed:
            self._closed.set()
            self._free.put((None, None))
            for actor, placed in self._actors.items():
                with suppress(InfrastructureError):
                    if placed:
                        self._crew.dismiss(actor)
                with suppress(InfrastructureError):
                    kill(actor)
            self._changed.wait_for(lambda: not self._inside)

    def _try(self, job: Job, inputs: Store, outputs: Store) -> str:
        with self._using_ray():
            actor, executor = self._take()
            lost = False
            try:
                return executor.run(job, inputs, outputs)
            except InfrastructureError:
                lost = True
                raise
            finally:
                self._replace(actor) if lost else self._free.put((actor, None))

    def _take(self) -> tuple[Any, Executor]:
        since = time.monotonic()
        while True:
            try:
                actor, fault = self._free.get(timeout=_LOOK_SECONDS)
            except queue.Empty:
                with self._changed:
                    since = time.monotonic() if any(self._actors.values()) else since
                self._crew.wait(time.monotonic() - since)
                continue
            if self._closed.is_set():
                self._free.put((None, None))  # for the next thread that waits
                raise InfrastructureError("Ray has been stopped")
            if not fault:
                # A node that is lost takes its idle actors along. That is no failure of this run's.
                with suppress(InfrastructureError):
                    return actor, self._crew.engage(actor)
            self._replace(actor)
            if fault:
                raise fault

    def _replace(self, actor: Any) -> None:
        with self._changed:
            if not self._closed.is_set():
                del self._actors[actor]
                kill(actor)
                self._hire()

    def _hire(self) -> None:
        def admit() -> None:
            with suppress(InfrastructureError), self._using_ray():
                fault = None
                try:
                    self._crew.engage(actor)
                except GovernorError as error:
                    fault = error
                with self._changed:
                    self._actors[actor] = True
                self._free.put((actor, fault))

        with self._changed:
            self._actors[actor := self._crew.spawn()] = False
        threading.Thread(target=admit, daemon=True).start()

    @contextmanager
    def _using_ray(self) -> Iterator[None]:
        with self._changed:
            if self._closed.is_set():
                raise InfrastructureError("Ray has been stopped")
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()
