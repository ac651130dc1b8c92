import pytest

from governor.errors import GovernorError
from governor.loops import joining

STILLBORN = "Starting Ray client server failed."


@pytest.mark.parametrize(("said", "tries"), [(STILLBORN, 3), ("wrong token", 1)])
def test_only_a_client_server_that_dies_at_birth_is_tried_again(monkeypatch, tmp_path, said, tries):
    closed = []

    def connect(address, stack, runtime_env):
        stack.callback(closed.append, address)
        raise ConnectionError(said)

    monkeypatch.setattr(joining, "connect", connect)
    with pytest.raises(GovernorError, match=said):
        joining._connected("ray://127.0.0.1:1", tmp_path)
    assert len(closed) == tries
