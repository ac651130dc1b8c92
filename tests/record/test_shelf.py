import os

import pytest

from governor.errors import InfrastructureError
from governor.record.database import Database
from governor.record.shelf import LARGEST_ROW, Shelf

PIECES = {"small": b"1", "large": b"2" * (LARGEST_ROW + 1)}


@pytest.fixture
def database(tmp_path):
    yield (database := Database(tmp_path / "journal.db"))
    database.close()


def files(database):
    return list(database.path.parent.glob("scores/*/*"))


def test_a_large_piece_is_a_file_that_goes_with_its_owner(database):
    shelf, other = Shelf(database, "one"), Shelf(database, "other")
    for each, owner in ((shelf, "a"), (shelf, "b"), (other, "a")):
        each.put(owner, PIECES)
    assert len(files(database)) == 3
    shelf.drop("a")
    shelf.sweep()
    assert (shelf.get("a"), shelf.get("b"), other.get("a")) == ({}, PIECES, PIECES)
    assert len(files(database)) == 2


def test_the_file_of_a_transaction_that_failed_is_swept_away(database):
    shelf = Shelf(database, "one")

    def interrupted():
        with database.transaction():
            shelf.put("a", PIECES)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    shelf.sweep()
    assert (shelf.get("a"), files(database)) == ({}, [])


@pytest.mark.parametrize("harm", [os.unlink, lambda file: os.truncate(file, 8)])
def test_a_file_that_is_lost_or_cut_short_is_a_missing_piece(database, harm):
    (shelf := Shelf(database, "one")).put("a", PIECES)
    harm(files(database)[0])
    assert shelf.get("a") == {"small": b"1"}


def test_a_large_piece_that_an_earlier_release_kept_in_its_row_is_read(database):
    database.query("INSERT INTO scores VALUES ('one', 'a', 'large', ?)", PIECES["large"])
    assert Shelf(database, "one").get("a") == {"large": PIECES["large"]}


def test_a_file_that_cannot_be_written_is_the_machine_s_failure(database):
    database.path.with_name("scores").touch()
    with pytest.raises(InfrastructureError, match="Cannot write"):
        Shelf(database, "one").put("a", PIECES)


def test_only_the_transaction_that_asks_for_it_goes_unflushed(database):
    with pytest.raises(InfrastructureError), database.transaction(flush=False):
        database.query("SELECT nothing")
    assert database.query("PRAGMA synchronous") == [(2,)]
