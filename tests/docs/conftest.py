from pathlib import Path

import pytest


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty project of a user who has set nothing, but whose slices are the same in every run."""
    for name in ("GOVERNOR_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    (home := tmp_path / "user/.local/share/objective-governor").mkdir(parents=True)
    (home / "secret").write_bytes(bytes(32))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return Path.cwd()
