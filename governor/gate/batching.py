"""How a row's score depends on the batch that it is scored in, as open rows show it."""

from typing import NamedTuple

import numpy as np

from governor.candidate import Candidate
from governor.checkers.items import Batch
from governor.gate.bench import Bench
from governor.stats.paired import Floats

_PROBES = 4


class Batching(NamedTuple):
    mixed: bool = False
    """It depends on the other rows, as when the top tenth is flagged."""
    ordered: bool = False
    """It depends on the row's position, as when noise is drawn from one seeded stream."""


def probe(bench: Bench, candidate: Candidate, name: str) -> Batching:
    holdout, measured = bench.holdouts[name], bench.of(candidate)

    def score(batch: Batch, *, secret: bool = False) -> Floats:
        return bench.score(candidate, bench.seed(0), name, batch, secret=secret)

    batch, known = holdout.views["open"], measured.scores(name, "open")
    tolerance = 1e-5 * known.std()

    def differ(scores: Floats, others: Floats) -> bool:
        return not np.allclose(scores, others, rtol=1e-5, atol=tolerance)

    def alone(rows: np.ndarray) -> bool:
        at = np.flatnonzero(rows)
        return differ(score(batch.where(at)), known[at])

    parts = _unlike_parts(batch, known)
    if not any(bench.in_parallel(alone, parts)):
        return Batching()
    known, backward = score(batch), np.argsort(-batch.ranks, kind="stable")
    # Scores that never repeat could hide a dependence on the other rows, but are tied to no position.
    if differ(score(batch), known) or not differ(score(batch.where(backward)), known[backward]):
        return Batching(mixed=True)
    spare = holdout.spare
    if len(spare) < len(batch):
        return Batching(mixed=True, ordered=True)

    def among_others(rows: np.ndarray) -> bool:
        """These rows keep their positions, and guard rows take all the others."""
        own = np.arange(len(batch))
        mixture = Batch.join([batch, spare]).where(np.where(rows, own, own + len(batch)))
        return differ(score(mixture, secret=True)[rows], known[rows])

    return Batching(mixed=any(bench.in_parallel(among_others, parts)), ordered=True)


def _unlike_parts(batch: Batch, scores: Floats) -> list[np.ndarray]:
    """Masks of whole units, sorted by score so that each part is unlike the whole."""
    units = batch.grouping
    means = units.sums(scores[None])[0] / units.sizes if units else scores
    ordered, parts = np.sort(means), np.zeros(len(means), np.int8)
    # Each unit's part as a stable sort would give it, at a tenth of the cost.
    for cut in np.cumsum([len(part) for part in np.array_split(ordered, _PROBES)]):
        if cut < len(means):
            tied_before = cut - np.searchsorted(ordered, ordered[cut])
            parts += means > ordered[cut]
            parts[np.flatnonzero(means == ordered[cut])[tied_before:]] += 1
    by_row = parts[units.ranks] if units else parts
    return [by_row == part for part in range(_PROBES)]
