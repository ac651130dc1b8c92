"""Replays the journal into MLflow, from where the store says that it stopped."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from mlflow import MlflowClient

from governor.record.entries import Event
from governor.record.home import Home
from governor.record.mirror.artifacts import Artifacts
from governor.record.mirror.experiment import Experiment
from governor.record.mirror.findings import add_finding, home_of
from governor.record.mirror.registry import Registry
from governor.record.mirror.runs import Run, campaign_run, campaign_series, proposal_run
from governor.record.mirror.store import ensure_store, tune_connections
from governor.record.mirror.target import Target
from governor.record.pages.history import START, History

_FEWEST_EVENTS, _MOST_EVENTS = 8, 256
_BATCH_SECONDS = 6


class Writer:
    def __init__(self, home: Home, target: Target, uploading: Callable[[int], None]) -> None:
        if target.file:
            tune_connections(target.file)
        self._home = home
        self._target = target
        self._history = History(home, target.campaign)
        self._client = MlflowClient(target.uri, target.uri)
        self._client.get_experiment_by_name(target.experiment)  # a server that is down fails here
        self._artifacts = Artifacts(target.uri, uploading)
        self._registry = Registry(self._client, target.experiment, self._history.store, self._artifacts)
        self._size = _FEWEST_EVENTS

    def advance(self) -> bool:
        """Write a batch of events, and say whether it was full, so that more may be waiting."""
        ensure_store(self._home, self._target)
        with self._home.lock(self._target.lock):
            began, experiment = time.monotonic(), Experiment(self._client, self._target, self._artifacts)
            if experiment.mirrored < self._target.mirrored:
                self._target.acknowledge(experiment.mirrored)
            events = list(islice(self._history.journal.events(experiment.mirrored), self._size))
            if events:
                self._write(events, experiment)
                experiment.sweep()
                experiment.acknowledge(events[-1].number)
                self._target.acknowledge(events[-1].number)
        # Large batches are cheaper, but a command that is closing has to see progress.
        full, seconds = len(events) == self._size, time.monotonic() - began
        if seconds > _BATCH_SECONDS:
            self._size = max(self._size // 2, _FEWEST_EVENTS)
        elif full and seconds < _BATCH_SECONDS / 2:
            self._size = min(self._size * 2, _MOST_EVENTS)
        return full

    def _write(self, events: Sequence[Event], experiment: Experiment) -> None:
        touched = dict.fromkeys([START, *(id for event in events for id in self._touched(event))])
        runs = {id: run for id in touched if (run := self._run(id))}
        for event in events:
            if event.kind == "decided" and START in runs:
                runs[START].metrics += campaign_series(event)
            elif event.kind == "finding" and home_of(event) in runs:
                add_finding(runs[home_of(event)], event, self._history)
        # Apart, because the overview is far older than the rest, and runs are searched for by time.
        overview = [runs.pop(START)] if START in runs else []
        infos = experiment.write(list(runs.values())) | experiment.write(overview)
        for event in events:
            if event.kind == "champion" and (info := infos.get(event.data["id"])):
                reigning = [event] == self._history.events("champion", last=1)
                self._registry.register(event.data, info, reigning=reigning)

    def _touched(self, event: Event) -> Iterator[str]:
        match event.kind:
            case "proposed" | "staked":
                pass
            case "champion":
                champions = self._history.events("champion")
                for replaced in champions[: champions.index(event)][-1:]:
                    yield replaced.data["id"]  # its page says that it reigns
                yield event.data["id"]
            case "finding":
                yield home_of(event)
            case "unsealed":
                yield from event.data["tests"]
            case _ if event.data.get("id"):
                yield event.data["id"]

    def _run(self, id: str) -> Run | None:
        """A run always gets its proposal's latest decision, whichever event touched it."""
        if id == START:
            return campaign_run(self._history)
        found = self._history.decision(id)
        return proposal_run(*found, self._history, self._target) if found else None
