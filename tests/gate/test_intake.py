import shutil

import pytest

from governor.errors import GovernorError
from governor.gate import intake
from governor.record import shelf
from tests.world import passes, rows


@pytest.fixture
def hashed(monkeypatch):
    """The names of the functions that have hashed a whole table."""
    calls = []
    for name in ("mark", "secret_order"):
        real = getattr(intake, name)
        monkeypatch.setattr(intake, name, lambda *given, f=real: calls.append(f.__name__) or f(*given))
    return calls


@pytest.mark.parametrize("checker", [{}, {"group": "day"}])
def test_the_same_rows_are_hashed_once_and_keep_their_slices(world, hashed, checker):
    world.save(rows().assign(day=lambda table: "day " + (table["id"] % 500).astype(str)))
    first = world.slices(checker=checker)
    assert sorted(hashed) == ["mark", "secret_order"]
    assert world.slices(checker=checker) == first
    assert len(hashed) == 2


def test_a_changed_cell_is_noticed_even_where_the_pin_misses_it(world, hashed, monkeypatch):
    monkeypatch.setattr("governor.runner.store.Store.fingerprint", lambda *_: "never changes")
    world.slices()
    table = rows()
    table.loc[5, "id"] = 6
    world.save(table)
    with pytest.raises(GovernorError, match="give each row its own id"):
        world.open()


def test_repeated_rows_are_warned_of_every_time(world, capfd):
    world.save(rows().iloc[[*range(3000), 7]])
    for _ in range(2):
        assert sum(map(len, world.slices().values())) == 3000
        assert "Repeated rows count once" in capfd.readouterr().err


def test_a_home_that_has_lost_its_score_files_works_them_out_again(world, monkeypatch):
    monkeypatch.setattr(shelf, "LARGEST_ROW", 1000)
    scored = []

    def evaluate(candidate, items, seed):
        scored.append((candidate.objective["skill"], len(items)))
        return passes(candidate, items, seed) / 2

    def lead_rows_scored(skill):
        scored.clear()
        with world.open(evaluate) as gate:
            assert gate.submit({"skill": skill}).outcome == "discarded"
        return sum(count for each, count in scored if each == 0.5)

    first = world.slices(evaluate=evaluate)
    assert lead_rows_scored(0.499) == 100  # the check that `evaluate` is still the same
    shutil.rmtree(world.home / "scores")
    assert lead_rows_scored(0.498) == 2250
    assert lead_rows_scored(0.497) == 100
    assert world.slices(evaluate=evaluate) == first
