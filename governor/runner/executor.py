"""Where training runs. A job names its files by hash, so a worker needs no disk in common with the driver."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel

from governor.candidate import Candidate
from governor.policies.schema import Train
from governor.runner.folders import check_folder, scratch
from governor.runner.project import Snapshot
from governor.runner.site import Site
from governor.runner.step import StepRunner, Task
from governor.runner.store import Store


class Job(BaseModel):
    """One training run."""

    step: Train
    candidate: Candidate
    seed: int
    project: Snapshot
    """As the candidate may see it, with its files in place."""
    site: Site
    live: Path | None = None
    """Where the driver looks for a supervised run's checkpoints."""

    @property
    def digests(self) -> set[str]:
        return set(self.project.files.values())


class Executor(Protocol):
    """Safe to call from several threads."""

    def run(self, job: Job, inputs: Store, outputs: Store) -> str:
        """Train, and return the hash in `outputs` of a folder with `model`, `log.txt` and perhaps `mlflow`.

        The candidate's failure is a `RunError`, the machine's an `InfrastructureError`.
        """


class LocalExecutor:
    """Trains on this machine. Keep one for many jobs: it holds the warm processes."""

    def __init__(self, work: Path, environ: Mapping[str, str] = os.environ) -> None:
        self.runner = StepRunner(work, environ)

    def run(self, job: Job, inputs: Store, outputs: Store) -> str:
        def collect(model: Path, printed: str) -> str:
            with scratch(self.runner.work) as staging:
                (run := staging / "run").mkdir()
                check_folder(model, "train", "{model}")
                model.rename(run / "model")
                if os.path.lexists(tracked := model.with_name("mlflow")):
                    check_folder(tracked, "train", "its MLflow store")
                    tracked.rename(run / "mlflow")
                (run / "log.txt").write_text(printed)
                return outputs.take(run)

        return self.runner.run(_task(job), inputs, collect)

    def expect(self, job: Job, inputs: Store) -> None:
        """Begin to import the libraries of jobs like this one."""
        self.runner.warm_up(_task(job), inputs)

    def close(self) -> None:
        self.runner.launcher.close()


def _task(job: Job) -> Task:
    candidate = job.candidate
    values = {"objective": candidate.objective, "structure": candidate.structure, "seed": job.seed}
    return Task(
        "train", job.step, job.site, job.project, "model", "model", values, candidate.files, live=job.live
    )
