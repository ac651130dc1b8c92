"""The inner loop on the embedded Ray: one sample is a training run, of a fixed objective and structure."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from governor.loops.actors import spawn
from governor.runner.executor import Job, LocalExecutor
from governor.runner.store import Store


class WeightsLoop:
    """Trains one job at a time, on the governor's own disk. It is given no checker's rows."""

    def __init__(self, work: Path, environ: Mapping[str, str], has_gpu: bool) -> None:
        granted = {name: value for name, value in os.environ.items() if name.endswith("_VISIBLE_DEVICES")}
        self._executor = LocalExecutor(work, {**environ, **(granted if has_gpu else {})})

    def ready(self) -> None:
        pass

    def run(self, job: Job, inputs: Store, outputs: Store) -> str:
        return self._executor.run(job, inputs, outputs)


@dataclass(frozen=True)
class LocalCrew:
    work: Path
    environ: Mapping[str, str]
    needs: Mapping[str, float]

    def spawn(self) -> WeightsLoop:
        return spawn(WeightsLoop, self.work, self.environ, "GPU" in self.needs, needs=self.needs)

    def engage(self, actor: WeightsLoop) -> WeightsLoop:
        actor.ready()
        return actor

    def dismiss(self, actor: WeightsLoop) -> None:
        """The next step in the home sweeps up after it."""

    def wait(self, seconds: float) -> None:
        """There is room for each, as their number was counted from it."""
