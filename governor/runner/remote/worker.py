"""The far end of a courier: it takes in files, trains one job at a time, and hands out what that made."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack

from governor.runner.checkpoints import Inbox, Report
from governor.runner.executor import Job, LocalExecutor
from governor.runner.folders import remove, scratch
from governor.runner.remote.cargo import Manifest, Parcel
from governor.runner.remote.depot import Depot
from governor.runner.remote.pieces import Piece, assemble, messages, tree
from governor.runner.step import HALT
from governor.runner.store import Store


class Worker:
    """While `run` is under way, another thread may follow its checkpoints, or `leave`."""

    def __init__(self, depot: Depot, environ: Mapping[str, str]) -> None:
        self._depot = depot
        self._executor = LocalExecutor(depot.root / "work", environ)
        self._job = ExitStack()
        self._outgoing: Iterator[list[Piece]] = iter(())

    def begin(self, job: Job, manifest: Manifest) -> tuple[list[str], list[Parcel]]:
        """Returns the files and parcels that are still to be sent."""
        self.end()
        self._desk = self._job.enter_context(scratch(self._executor.runner.work))
        (self._desk / "live").mkdir()
        self._attempt, self._inbox = 0, Inbox(self._desk / "live" / "0")
        return self._depot.lacks(job, manifest)

    def receive(self, message: list[Piece]) -> None:
        assemble(self._desk / "arrived", message)

    def shelve(self) -> None:
        self._depot.shelve(self._desk / "arrived")

    def run(self, job: Job, manifest: Manifest) -> str:
        job = self._depot.settle(job, manifest).model_copy(update={"live": job.live and self._desk / "live"})
        return self._executor.run(job, self._depot.store, Store(self._desk))

    def next_checkpoint(self, finished: bool) -> tuple[int, Report | None]:
        """The try that is under way, and its next report. That checkpoint is then held as `checkpoint`."""
        following = self._desk / "live" / str(self._attempt + 1)
        retried = following.exists()
        if report := next(self._inbox.reports(finished=finished and not retried), None):
            remove(self._desk / "checkpoint")
            self._inbox.copy(report, self._desk / "checkpoint")
        elif retried:
            self._attempt, self._inbox = self._attempt + 1, Inbox(following)
        return self._attempt, report

    def release(self, report: Report, stop: bool) -> None:
        if stop:
            self._inbox.ask_to_stop()
        self._inbox.release(report)

    def halt(self) -> None:
        (self._desk / "live" / HALT).touch()

    def offer(self, name: str) -> None:
        """Have `send` give a run, by its hash, or the `checkpoint`."""
        self._outgoing = messages(tree(self._desk / name))

    def send(self) -> list[Piece]:
        """Empty once all has gone."""
        return next(self._outgoing, [])

    def end(self) -> None:
        """Delete the job's models. Those of secret seeds must not lie about."""
        self._job.close()

    def leave(self) -> None:
        self._executor.close()
        self._depot.leave()
