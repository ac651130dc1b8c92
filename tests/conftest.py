import signal

import pytest

# A shell's background job ignores Ctrl-C, and so would every command that a test sends it to.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def _own_default_home(tmp_path_factory):
    """No test may touch the home of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GOVERNOR_HOME", str(tmp_path_factory.mktemp("default-home")))
        patch.delenv("GOVERNOR_SOCKET", raising=False)
        patch.delenv("GOVERNOR_ADDRESS", raising=False)
        yield
