"""Where a campaign's training runs are kept. A run appears whole or not at all."""

import fcntl
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from governor.candidate import Candidate, digest
from governor.checkers.supervision import FINDING
from governor.finding import Finding
from governor.policies.schema import Policy
from governor.runner.folders import scratch
from governor.runner.project import Snapshot
from governor.runner.store import Store


@dataclass(frozen=True)
class Models:
    policy: Policy
    project: Snapshot
    store: Store
    folder: Path
    work: Path

    def path(self, candidate: Candidate, seed: int) -> Path:
        """Where the model is once it has been trained."""
        if candidate.model and self.store.path(candidate.model).is_dir():
            return self.store.path(candidate.model)
        return self._run(candidate, seed) / "model"

    def log(self, candidate: Candidate, seed: int) -> str:
        """The end of what training printed."""
        log = self._run(candidate, seed) / "log.txt"
        return log.read_text() if log.exists() else ""

    def tracked(self, candidate: Candidate, seed: int) -> Path | None:
        """The file store that the training script's own MLflow calls wrote, if they did."""
        folder = self._run(candidate, seed) / "mlflow"
        return folder if folder.exists() else None

    def finding(self, candidate: Candidate, seed: int) -> Finding | None:
        """What the supervision of a search's run showed."""
        if not (self.policy.train and self.policy.train.supervise):
            return None
        path = self._run(candidate, seed) / FINDING
        return Finding.model_validate_json(path.read_text()) if path.exists() else None

    def ensure(self, candidate: Candidate, seed: int, make: Callable[[Path], Path]) -> None:
        """Unless the run is there, have `make` build it in a scratch folder and return its path."""
        if self.path(candidate, seed).exists():
            return
        run = self._run(candidate, seed)
        with scratch(self.work) as staging:
            run.parent.mkdir(parents=True, exist_ok=True)
            with run.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not run.exists():
                    made = make(staging)
                    run.parent.mkdir(exist_ok=True)
                    made.rename(run)

    def prune(self, candidate: Candidate, keep: Collection[int]) -> None:
        kept = set(map(str, keep))
        runs = [run for run in self._runs(candidate).glob("*") if run.name.partition("_")[0] not in kept]
        # Moved away first, so that a kill never leaves half a model where a whole one is expected.
        with scratch(self.work) as doomed:
            for run in runs:
                with suppress(FileNotFoundError):
                    run.rename(doomed / run.name)
        with suppress(OSError):
            self._runs(candidate).rmdir()

    def _runs(self, candidate: Candidate) -> Path:
        # By campaign, so that one campaign's pruning cannot take another's champion.
        return self.folder / digest([self.policy.name, candidate.key])

    def _run(self, candidate: Candidate, seed: int) -> Path:
        train, recipe = self.policy.train, None
        if train and not candidate.model:
            project = self.project.for_candidate(candidate.files)
            reached = project.reach(self.store, train).files
            code = {name: project.files[name] for name in reached}
            recipe = [train.command, train.call, train.env, project.data, code]
            recipe += [train.saves] if train.saves else []
            recipe += [train.supervise.model_dump(mode="json")] if train.supervise else []
        return self._runs(candidate) / f"{seed}_{digest(recipe)[:16]}"
