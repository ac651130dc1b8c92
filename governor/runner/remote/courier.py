"""An executor that carries a job's files to one worker, and its checkpoints and model back."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress
from itertools import chain
from pathlib import Path

from governor.errors import InfrastructureError
from governor.runner.checkpoints import LOG, STOP
from governor.runner.executor import Job
from governor.runner.folders import scratch
from governor.runner.remote.cargo import Cargo, Manifest
from governor.runner.remote.depot import shelf
from governor.runner.remote.pieces import assemble, messages
from governor.runner.remote.worker import Worker
from governor.runner.step import HALT
from governor.runner.store import Store

_POLL_SECONDS = 0.05


class Courier:
    def __init__(self, worker: Worker, cargo: Cargo, node: AbstractContextManager[object]) -> None:
        """`node` is a lock that the couriers to one node share, so that each file goes there once."""
        self._worker, self._cargo, self._node = worker, cargo, node

    def run(self, job: Job, inputs: Store, outputs: Store) -> str:
        manifest = self._cargo.manifest(job)
        try:
            with self._node:
                self._deliver(job, manifest, inputs)
            name = self._relay(job, manifest, job.live) if job.live else self._worker.run(job, manifest)
            with scratch(outputs.root / "arriving") as folder:
                self._fetch(name, folder / name)
                if outputs.take(folder / name) != name:
                    raise InfrastructureError("a model was damaged on its way from the worker")
            return name
        finally:
            with suppress(InfrastructureError):
                self._worker.end()

    def _deliver(self, job: Job, manifest: Manifest, inputs: Store) -> None:
        files, parcels = self._worker.begin(job, manifest)
        small = ((Path("store", name), inputs.path(name)) for name in files)
        linked = (
            (shelf(each) / name, path) for each in parcels for name, path in self._cargo.contents(each, job)
        )
        if files or parcels:
            for message in messages(chain(small, linked)):
                self._worker.receive(message)
            self._worker.shelve()

    def _fetch(self, name: str, folder: Path) -> None:
        self._worker.offer(name)
        while message := self._worker.send():
            assemble(folder, message)

    def _relay(self, job: Job, manifest: Manifest, live: Path) -> str:
        with ThreadPoolExecutor(1) as pool:
            training = pool.submit(self._worker.run, job, manifest)
            try:
                self._pass_checkpoints(training, live)
            finally:
                self._worker.halt()
        return training.result()

    def _pass_checkpoints(self, training: Future[str], live: Path) -> None:
        """Act in `live` as the step would if it ran here, until it has ended or is to be halted."""
        earlier = len(list(live.iterdir()))  # tries on a worker that was lost
        while not (live / HALT).exists():
            done = training.done()
            attempt, report = self._worker.next_checkpoint(done and not training.exception())
            folder = live / str(earlier + attempt)
            if not folder.exists():
                folder.mkdir()
            elif not report and done:
                return
            if not report or (folder / STOP).exists():
                wait([training], _POLL_SECONDS)
                continue
            self._fetch("checkpoint", copy := folder / report.checkpoint)
            with (folder / LOG).open("a") as log:
                print(report.model_dump_json(), file=log)
            while copy.exists() and not (live / HALT).exists():
                time.sleep(_POLL_SECONDS / 5)
            self._worker.release(report, (folder / STOP).exists())
