"""Optuna's samplers as proposers."""

import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, QMCSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from governor.candidate import digest
from governor.loops.proposer import Brief, Suggestion, values_of
from governor.policies.schema import Dimension
from governor.record.entries import Decision, LoopName

# TPE's cost grows with the trials that it is shown.
BEST_SHOWN = 20
LATEST_SHOWN = 60
_REDRAWS = 10

Values = dict[str, Any]
Key = tuple[float | str, ...]


class Sampler:
    """Never suggests the same values twice. A suggestion depends only on the brief and earlier verdicts."""

    def __init__(self, name: str, loop: LoopName, space: Mapping[str, Dimension]) -> None:
        self._name, self._loop, self._space = name, loop, space
        self._distributions = {key: _distribution(dimension) for key, dimension in space.items()}
        self._verdicts = 0
        self._tried: set[Key] = set()
        self._latest: dict[Key, FrozenTrial] = {}
        self._best: dict[Key, FrozenTrial] = {}

    def ask(self, brief: Brief) -> Suggestion | None:
        self._tried.add(self._key(brief.values))
        for values in self._draws(brief):
            if (key := self._key(values)) not in self._tried:
                self._tried.add(key)
                self._note(key, values, None)
                return Suggestion(values=values)
        return None

    def tell(self, decision: Decision) -> None:
        values = values_of(decision.candidate, self._loop)
        self._tried |= {self._key(values_of(decision.base, self._loop)), key := self._key(values)}
        if decision.evidence or (decision.outcome == "invalid" and not decision.fault):
            self._note(key, values, worth(decision))

    def _note(self, key: Key, values: Values, value: float | None) -> None:
        if self._name == "random":
            return
        try:
            params = {name: _param(dimension, values.get(name)) for name, dimension in self._space.items()}
            state = TrialState.RUNNING if value is None else TrialState.COMPLETE
            trial = create_trial(state=state, value=value, params=params, distributions=self._distributions)
        except ValueError:
            return  # outside the space: a person's proposal, or the space has been changed
        self._verdicts += value is not None
        self._latest[key] = trial
        if len(self._latest) > LATEST_SHOWN:
            del self._latest[next(iter(self._latest))]
        worst = next(iter(self._best.values())).value if len(self._best) == BEST_SHOWN else None
        if value is not None and (worst is None or value >= worst or key in self._best):
            ranked = sorted((self._best | {key: trial}).items(), key=lambda item: item[1].values)
            self._best = dict(ranked[-BEST_SHOWN:])

    def _draws(self, brief: Brief) -> Iterator[Values]:
        """The sampler's choice, then ever plainer ways to find values that are new."""
        seed = int(digest([brief.seed, brief.number])[:8], 16)
        sampler: BaseSampler = RandomSampler(seed)
        if self._name == "tpe" and len(self._best) >= min(10, max(3, brief.proposals // 4)):
            sampler = _tpe(seed, self._verdicts)
        elif self._name != "random":
            sampler = _sobol(brief)  # TPE too starts from points that are evenly spread
        drawn = self._draw(sampler, (self._best | self._latest).values())
        yield {name: _short(self._space[name], value) for name, value in drawn.items()}
        random = RandomSampler(seed)
        yield from (self._draw(random, []) for _ in range(_REDRAWS))
        grids = [_grid(dimension) for dimension in self._space.values()]
        if all(grids):
            yield from (dict(zip(self._space, point, strict=True)) for point in itertools.product(*grids))

    def _draw(self, sampler: BaseSampler, trials: Iterable[FrozenTrial]) -> Values:
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            study = optuna.create_study(sampler=sampler, direction="maximize")
            study.add_trials(trials)
            params = study.ask(self._distributions).params
        finally:
            optuna.logging.set_verbosity(verbosity)
        return {name: _value(self._space[name], param) for name, param in params.items()}

    def _key(self, values: Values) -> Key:
        chosen: list[Any] = [values.get(name) for name in self._space]
        return tuple(float(value) if type(value) in (int, float) else digest(value) for value in chosen)


def worth(decision: Decision) -> float:
    """A candidate's standing among those of its search. A failure is the worst of all."""
    return decision.evidence.over_start if decision.evidence else -math.inf


def _tpe(seed: int, verdicts: int) -> BaseSampler:
    """TPE imitates the best tenth. Of the trials shown that would stay few, and its aim would stay coarse."""

    def imitated(shown: int) -> int:
        return min(math.ceil(0.1 * (verdicts if verdicts > LATEST_SHOWN else shown)), BEST_SHOWN)

    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # `gamma` lasts until Optuna 6
        return TPESampler(seed=seed, n_startup_trials=0, constant_liar=True, gamma=imitated)


def _sobol(brief: Brief) -> BaseSampler:
    class Sobol(QMCSampler):
        # Optuna keeps the place in the sequence in the study, and this study lives for one draw.
        def _find_sample_id(self, *_: Any) -> int:
            return brief.number

    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        return Sobol(seed=brief.seed, scramble=True)


def _distribution(dimension: Dimension) -> BaseDistribution:
    if dimension.choices:
        return CategoricalDistribution(range(len(dimension.choices)))  # a choice may be a list or a mapping
    low, high = dimension.low or 0, dimension.high or 0
    with warnings.catch_warnings(action="ignore"):  # that `high` is not a whole number of steps away
        if dimension.integer:
            return IntDistribution(int(low), int(high), dimension.log, int(dimension.step or 1))
        return FloatDistribution(low, high, dimension.log, dimension.step)


def _param(dimension: Dimension, value: Any) -> Any:
    return dimension.choices.index(value) if dimension.choices else value


def _value(dimension: Dimension, param: Any) -> Any:
    if dimension.choices:
        return dimension.choices[param]
    return float(f"{param:.12g}") if dimension.step and not dimension.integer else param


def _short(dimension: Dimension, value: Any) -> Any:
    """To a thousandth of the range or finer: more digits would only clutter the record."""
    if dimension.choices or dimension.integer or dimension.step:
        return value
    low, high = dimension.low or 0, dimension.high or 0
    scale = min(value, high - low) if dimension.log else high - low
    return float(min(max(round(value, 3 - math.floor(math.log10(scale))), low), high))


def _grid(dimension: Dimension) -> Sequence[Any]:
    """Every value, where they can be listed."""
    if dimension.choices:
        return dimension.choices
    low, high, step = dimension.low or 0, dimension.high or 0, dimension.step or int(dimension.integer)
    if not step or (count := int((high - low) / step + 1e-9) + 1) > 100_000:
        return []
    return [_value(dimension, (int if dimension.integer else float)(low + step * n)) for n in range(count)]
