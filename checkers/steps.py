"""Training and scoring with the policy's own steps, each in a process and a folder of its own."""

import copy
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from governor.candidate import Candidate
from governor.checkers import metrics
from governor.checkers.cells import spell
from governor.checkers.encoding import Columns, encode_columns, write_items
from governor.checkers.exchange import match_predictions, match_scores
from governor.checkers.models import Models
from governor.checkers.predictions import count_non_finite
from governor.checkers.supervision import Lookout, Supervisor
from governor.checkers.tables import read_table
from governor.errors import DataError, RunError
from governor.policies.schema import Checker, Policy, Step
from governor.runner.executor import Executor, Job, LocalExecutor
from governor.runner.folders import check_file, scratch
from governor.runner.paths import checker_files
from governor.runner.project import Snapshot
from governor.runner.site import Site, runs_proposers_code
from governor.runner.step import NO_SANDBOX, Task, available
from governor.runner.store import Store

T = TypeVar("T")


class StepEvaluator:
    """A candidate's steps run in `project` with its files laid over; a checker's run in `adopted`."""

    def __init__(
        self, policy: Policy, *, home: Path, project: Snapshot, adopted: Snapshot, hidden: Sequence[Path]
    ) -> None:
        self._policy, self.project, self._adopted = policy, project, adopted
        self._home = home.resolve()
        self._hidden = [*hidden, self._home]
        self._local = LocalExecutor(self._home / "work")
        self.store = Store(self._home / "store")
        self.runner = self._local.runner
        self.models = Models(policy, project, self.store, self._home / "models", self.runner.work)
        self.executor: Executor = self._local
        self.lookout: Lookout | None = None
        self.certified = policy.isolation != "none" or not runs_proposers_code(policy)
        if self.certified and runs_proposers_code(policy) and available(self.runner.work) == "none":
            raise policy.error("isolation", NO_SANDBOX)

    def close(self) -> None:
        """Also stops the steps that are running."""
        self._local.close()

    def site(self) -> Site:
        return Site.of(self._policy, self._hidden)

    def as_of(self, name: str, checker: Checker, adopted: Snapshot) -> "StepEvaluator":
        """The same models and `predict`, under an earlier version of one checker."""
        now, earlier = self._policy.checkers[name], copy.copy(self)
        checker = checker.model_copy(update={"predict": now.predict, "hide": [*checker.hide, *now.hide]})
        # The present one stays, under another name, so that its files stay hidden.
        checkers = self._policy.checkers | {name: checker, f"{name}/now": now}
        earlier._policy, earlier._adopted = self._policy.model_copy(update={"checkers": checkers}), adopted
        return earlier

    def train(self, candidate: Candidate, seed: int) -> None:
        self.models.ensure(candidate, seed, partial(self._make, candidate, seed))

    def job(self, candidate: Candidate, seed: int) -> Job:
        assert self._policy.train
        project = self.project.for_candidate(candidate.files)
        return Job(step=self._policy.train, candidate=candidate, seed=seed, project=project, site=self.site())

    def _make(self, candidate: Candidate, seed: int, staging: Path) -> Path:
        if candidate.model or not self._policy.train:
            files = {"model": candidate.model} if candidate.model else candidate.files
            Snapshot(files=files).copy_to(staging / "run" / "model", self.store)
            return staging / "run"
        job, outputs = self.job(candidate, seed), Store(staging)

        def train(live: Path | None) -> Path:
            return outputs.path(self.executor.run(job.model_copy(update={"live": live}), self.store, outputs))

        if not job.step.supervise:
            return train(None)
        if not (lookout := self.lookout) or not len(lookout.items):
            raise RunError("a supervised run needs open rows to score its checkpoints on, and there are none")
        name, secret = lookout.checker, seed not in lookout.public_seeds

        def score(model: Path) -> NDArray[np.float64]:
            return _discreetly(
                secret, name, lambda: self._score(candidate, seed, name, lookout.items.rows, secret, model)
            )

        return Supervisor(lookout, staging, score).run(train, public=not secret)

    def prune(self, candidate: Candidate, keep: Collection[int] = ()) -> None:
        self.models.prune(candidate, keep)

    def score(
        self, candidate: Candidate, seed: int, checker: str, items: pd.DataFrame, *, secret: bool
    ) -> NDArray[np.float64]:
        self.train(candidate, seed)
        if items.empty:
            return np.empty(0)
        return _discreetly(secret, checker, lambda: self._score(candidate, seed, checker, items, secret))

    def _score(
        self,
        candidate: Candidate,
        seed: int,
        name: str,
        items: pd.DataFrame,
        secret: bool,
        model: Path | None = None,
    ) -> NDArray[np.float64]:
        checker = self._policy.checkers[name]
        if metric := checker.metric:
            predictions = self.predictions(candidate, seed, name, items, secret=secret, model=model)
            try:
                return metrics.score(metric, items[metric.truth], predictions)
            except DataError as error:
                raise RunError(f"checker {name} cannot score the predictions: {error}") from None
        if not (score := checker.score):
            raise self._policy.error(f"checkers.{name}", "needs a `score` step or a `metric`")
        items = _with_text_ids(items, checker.id)
        columns, site = encode_columns(items), self.site()
        with scratch(self.runner.work) as between:
            self._predict(candidate, seed, name, columns, between / "predictions", secret, model, site)
            # The hidden columns are written only now that nothing of the candidate's is running.
            write_items(between / "items.jsonl", columns)
            values = {"seed": seed, "items": between / "items.jsonl", "predictions": between / "predictions"}
            task = self._checkers_task(name, "score", score, f"scores.{score.format}", values, site, secret)

            def collect(path: Path, _: str) -> NDArray[np.float64]:
                check_file(path, task.key, "{scores}")
                return match_scores(path, task.key, checker.id, pd.Index(items[checker.id]))

            return self.runner.run(task, self.store, collect)

    def predictions(
        self,
        candidate: Candidate,
        seed: int,
        name: str,
        items: pd.DataFrame,
        *,
        secret: bool,
        model: Path | None = None,
    ) -> pd.DataFrame:
        """What a trained model says of each item, in order. Only a checker with a metric knows the form."""
        checker = self._policy.checkers[name]
        assert checker.metric
        items = _with_text_ids(items, checker.id)
        with scratch(self.runner.work) as between:
            path = between / f"predictions.{checker.metric.format}"
            key = self._predict(
                candidate, seed, name, encode_columns(items), path, secret, model, self.site()
            )
            return match_predictions(path, key, checker.id, pd.Index(items[checker.id]))

    def _predict(
        self,
        candidate: Candidate,
        seed: int,
        name: str,
        columns: Columns,
        to: Path,
        secret: bool,
        model: Path | None,
        site: Site,
    ) -> str:
        """Leave the predictions at `to`, and return the step's key."""
        checker = self._policy.checkers[name]
        if not (predict := checker.predict or self._policy.predict):
            raise self._policy.error(f"checkers.{name}", "needs a `predict` step")
        key = f"checkers.{name}.predict" if checker.predict else "predict"
        values = {
            "objective": candidate.objective,
            "structure": candidate.structure,
            "seed": seed,
            "model": model or self.models.path(candidate, seed),
            "items": write_items(to.with_name("items.jsonl"), columns, checker.hide),
        }
        project = self.project.for_candidate(candidate.files)
        task = Task(key, predict, site, project, "predictions", to.name, values, candidate.files)
        shown = columns.keys() - {*checker.hide}
        self.runner.run(
            replace(task, strict=True, secret=secret, id_column=checker.id),
            self.store,
            lambda path, _: _predictions(path, key, shown).rename(to),
        )
        return key

    def generate(self, checker: str, seed: int, count: int, *, secret: bool) -> pd.DataFrame:
        step, id_column = self._policy.checkers[checker].generate, self._policy.checkers[checker].id
        if not step:
            raise self._policy.error(f"checkers.{checker}", "has no `generate` step")
        values = {"seed": seed, "count": count}
        task = self._checkers_task(checker, "generate", step, "items.jsonl", values, self.site(), secret)

        def collect(path: Path, _: str) -> pd.DataFrame:
            check_file(path, task.key, "{items}")
            try:
                items = read_table(path, names=[id_column])
            except DataError as error:
                raise RunError(f"{task.key}: {error}") from None
            if not len(items) == items[id_column].nunique() == count:
                found = f"{len(items):,} items with {items[id_column].nunique():,} different ids"
                raise RunError(f"{task.key} was asked for {count:,} items, and wrote {found}")
            return items

        return _discreetly(secret, checker, lambda: self.runner.run(task, self.store, collect))

    def _checkers_task(
        self,
        name: str,
        kind: str,
        step: Step,
        filename: str,
        values: dict[str, Any],
        site: Site,
        secret: bool,
    ) -> Task:
        return Task(
            f"checkers.{name}.{kind}",
            step,
            site,
            self._adopted,
            filename.partition(".")[0],
            filename,
            values,
            readable=tuple(path.resolve() for path in checker_files(self._policy)),
            strict=True,
            secret=secret,
            id_column=self._policy.checkers[name].id,
        )


def _with_text_ids(items: pd.DataFrame, id_column: str) -> pd.DataFrame:
    """As text, an id finds itself again among a JSON object's keys or in a CSV file."""
    return items.assign(**{id_column: spell(items[id_column])})


def _predictions(path: Path, key: str, item_columns: Collection[str]) -> Path:
    # numpy adds its own ending to the name that it is given.
    path = next(filter(os.path.lexists, (path, path.with_suffix(".npy"), path.with_suffix(".npz"))), path)
    check_file(path, key, "{predictions}")
    if count := count_non_finite(path, item_columns):
        raise RunError(
            f"{key} wrote {count:,} predicted {'value' if count == 1 else 'values'} of NaN or infinity"
        )
    return path


def _discreetly(secret: bool, checker: str, work: Callable[[], T]) -> T:
    try:
        return work()
    except RunError:
        if not secret:
            raise
    # Raised out here, so that the first error is not kept as its context.
    raise RunError(f"a step of the checker {checker} failed on held-out items; its output is not kept")
