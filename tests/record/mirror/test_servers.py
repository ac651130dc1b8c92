"""The mirror against a real server and a real PostgreSQL."""

import pytest

from tests.servers import assert_mirrored, mlflow_server, postgres


@pytest.fixture(scope="module")
def database():
    with postgres() as database:
        yield database


@pytest.fixture(scope="module")
def server(database):
    with mlflow_server(database.create("mlflow")) as server:
        yield server


def check(record):
    assert_mirrored(record.mirror.target.uri, record.mirror.experiment, record.journal)


def test_a_restarted_server_is_caught_up(record, server, database):
    record.track(uri=server.uri)
    record.decide("accepted")
    record.crown("1", "accepted")
    record.flush()
    server.kill()
    database.kill()
    record.decide("invalid")
    database.start()
    server.start()
    with pytest.raises(AssertionError):
        check(record)
    record.flush()
    check(record)
