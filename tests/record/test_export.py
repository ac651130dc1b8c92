import json
import stat
from pathlib import Path

import pytest

from governor.candidate import Candidate
from governor.record.export import export
from governor.record.state import Place
from governor.runner.store import Store


@pytest.fixture
def champion(tmp_path):
    """Its model is an earlier export, read-only as in the home."""
    for name in ("w", "governor/candidate.json", "governor/files/old.txt"):
        (path := tmp_path / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("earlier")
        path.chmod(0o444)
    return Place(id="1", candidate=Candidate(objective={"w": 2}), model=str(tmp_path / "model"))


def test_an_empty_folder_is_filled_where_it_stands(champion, tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")
    export(champion, Store(tmp_path / "store"), Path())
    assert sorted(path.name for path in Path().iterdir()) == ["governor", "w"]


def test_the_files_are_the_user_s_to_change_and_describe_this_champion_only(champion, tmp_path):
    export(champion, Store(tmp_path / "store"), out := tmp_path / "out")
    assert (out / "w").stat().st_mode & stat.S_IWUSR
    assert [path.name for path in (out / "governor").iterdir()] == ["candidate.json"]
    assert json.loads((out / "governor/candidate.json").read_text())["objective"] == {"w": 2}
