"""The inner loop on the embedded Ray: one sample is a training run, of a fixed objective and structure."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from governor.errors import InfrastructureError
from governor.loops.actors import spawn
from governor.runner.executor import Job, LocalExecutor
from governor.runner.store import Store


class WeightsLoop:
    """Trains one job at a time, on the governor's own disk. It is given no checker's rows."""

    def __init__(
        self, work: Path, environ: Mapping[str, str], has_gpu: bool, expected: Job | None, inputs: Store
    ) -> None:
        granted = {name: value for name, value in os.environ.items() if name.endswith("_VISIBLE_DEVICES")}
        self._executor = LocalExecutor(work, {**environ, **(granted if has_gpu else {})})
        if expected:
            with suppress(InfrastructureError):  # the first run will say so
                self._executor.expect(expected, inputs)

    def ready(self) -> None:
        pass

    def run(self, job: Job, inputs: Store, outputs: Store) -> str:
        return self._executor.run(job, inputs, outputs)


@dataclass(frozen=True)
class LocalCrew:
    work: Path
    environ: Mapping[str, str]
    needs: Mapping[str, float]
    expected: Job | None
    inputs: Store

    def spawn(self) -> WeightsLoop:
        arguments = (self.work, self.environ, "GPU" in self.needs, self.expected, self.inputs)
        return spawn(WeightsLoop, *arguments, needs=self.needs)

    def engage(self, actor: WeightsLoop) -> WeightsLoop:
        actor.ready()
        return actor

    def dismiss(self, actor: WeightsLoop) -> None:
        """The next step in the home sweeps up after it."""

    def wait(self, seconds: float) -> None:
        """There is room for each, as their number was counted from it."""
