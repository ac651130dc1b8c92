import subprocess
import sys

from governor.runner.folders import scratch
from governor.runner.store import Store, hash_file


def test_entries_are_named_by_content_and_read_only(tmp_path):
    store = Store(tmp_path / "store")
    for name in ("a", "b"):
        (tmp_path / name / "inner").mkdir(parents=True)
        (tmp_path / name / "inner" / "file").write_text("same")
    file = tmp_path / "a" / "inner" / "file"
    assert store.put(file) == hash_file(file) == store.put_bytes(b"same")
    folder = store.put(tmp_path / "a")
    assert store.put(tmp_path / "b") == folder
    file.write_text("changed")
    assert store.put(tmp_path / "a") != folder
    kept = store.path(folder) / "inner" / "file"
    assert (kept.read_text(), kept.stat().st_mode & 0o222) == ("same", 0)


def test_a_dead_processs_folder_is_swept_and_a_live_ones_is_not(tmp_path):
    code = "import os, sys, pathlib; from governor.runner.folders import scratch\n"
    code += "with scratch(pathlib.Path(sys.argv[1])): os._exit(0)"
    with scratch(tmp_path) as live:
        subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
        assert len(list(tmp_path.iterdir())) == 2
        with scratch(tmp_path) as new:
            assert set(tmp_path.iterdir()) == {live, new}
