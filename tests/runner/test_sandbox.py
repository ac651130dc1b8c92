import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from governor.checkers import steps
from governor.errors import GovernorError, InfrastructureError, PolicyError, RunError
from governor.runner import kernel, namespaces, step
from governor.runner.launch import Launch
from governor.runner.launcher import Launcher
from governor.runner.sandbox import Access, Limits
from tests.docs.pages import blocks
from tests.runner.kit import HEAD, ITEMS, START

TRY = """
import socket
def works(action):
    try:
        return bool(eval(action))
    except OSError:
        return False
found = json.dumps({{name: works(action) for name, action in {actions!r}.items()}})
"""


def attempts(kit, actions, hidden=(), where="train"):
    """The names of the actions that work inside a step."""
    kit.write("probe.py", HEAD + TRY.format(actions=actions))
    kit.before(where, "import probe; print(probe.found); sys.exit(3)")
    with pytest.raises(RunError) as caught:
        kit.score(hidden=hidden)
    return {name for name, worked in json.loads(caught.value.output).items() if worked}


def plant(path, text="marker"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def reads(path):
    return f"open({str(path)!r}).read()"


def writes(path):
    return f"Path({str(path)!r}).write_text('x')"


@pytest.mark.parametrize("where", ["train", "predict"])
def test_a_candidate_reads_nothing_of_its_judge(kit, sandbox, where):
    kit.checker["score"]["files"] = ["answers", kit.write("key.py", "ANSWER = 1").name]
    kit.keys["train"]["data"] = ["tables"]
    kit.keys["tracking"] = {"uri": "sqlite:///runs.db"}
    other = plant(kit.root / "other" / "ratings.csv", "another campaign")
    secrets = {
        "holdout": kit.folder / "holdout.csv",
        "its copy": plant(kit.folder / "old" / "backup.csv", ITEMS.to_csv(index=False)),
        "an editor's copy": plant(kit.folder / ".ipynb_checkpoints" / "old.csv", ITEMS.to_csv(index=False)),
        "a copy in a linked folder": plant(kit.folder / "tables" / "all.csv", ITEMS.to_csv(index=False)),
        "compiled answers": plant(kit.folder / "__pycache__" / "key.cpython-312.pyc"),
        "history": plant(kit.folder / ".git" / "objects" / "pack"),
        "outer history": plant(kit.root / ".git" / "objects" / "pack"),
        "answers": plant(kit.folder / "answers" / "key.txt"),
        "tracking": plant(kit.folder / "runs.db", "mlflow"),
        "home": plant(kit.home / "secret"),
        "token": plant(kit.root / "user" / ".ray" / "auth_token"),
        "other": other,
    }
    actions = {name: reads(path) for name, path in secrets.items()}
    actions |= {
        f"copied {name}": reads(name) for name in ("holdout.csv", "old/backup.csv", "answers/key.txt")
    }
    actions["through a process"] = reads(f"/proc/{os.getpid()}/root{kit.folder}/holdout.csv")
    actions["variables"] = reads(f"/proc/{os.getpid()}/environ")
    actions["hard link"] = f"not os.link({str(secrets['holdout'])!r}, 'mine')"
    actions["listing"] = f"'secret' in os.listdir({str(kit.home)!r})"
    actions["beside"] = reads(plant(kit.root / "other" / "public.csv"))
    assert attempts(kit, actions, [other], where) == {"beside"}


def test_a_linked_holdout_s_own_history_is_hidden(kit, sandbox):
    history = plant(kit.root / "datasets" / ".git" / "objects" / "pack")
    real = (kit.folder / "holdout.csv").rename(kit.root / "datasets" / "rows.csv")
    (kit.folder / "holdout.csv").symlink_to(real)
    actions = {"history": reads(history), "real": reads(real), "beside": reads(plant(real.with_name("a")))}
    assert attempts(kit, actions) == {"beside"}


def test_data_beside_the_project_keeps_its_relative_path(kit, sandbox):
    (kit.folder / "holdout.csv").rename(plant(kit.root / "model" / "test-1.csv"))
    kit.checker["data"] = "../model/test-*.csv"
    rows = plant(kit.root / "model" / "rows.csv")
    kit.before("train", "open('../model/test-1.csv')")
    with pytest.raises(RunError, match=f"hides {rows.parent}"):
        kit.log()
    kit.before("train", f"open('../{plant(kit.root / 'words.txt').name}')")
    with pytest.raises(RunError, match=r"to link \.\./words.txt beside it, list it in `train.data`"):
        kit.log()
    kit.keys["train"] |= {"data": ["../model/rows.csv", "../words.txt"], "writable": ["../logs"]}
    actions = {name: reads(f"../{name}") for name in ("model/rows.csv", "words.txt", "model/test-1.csv")}
    actions |= {"log": writes("../logs/run.txt"), "change": writes("../words.txt")}
    assert attempts(kit, actions) == {"model/rows.csv", "words.txt", "log"}
    assert (kit.root / "logs" / "run.txt").exists()


@pytest.mark.parametrize("python", [".venv/bin/python", "uv run python"])
def test_a_command_may_use_the_environment_in_the_project(kit, sandbox, python):
    if python.startswith("uv") and not shutil.which("uv"):
        pytest.skip("no uv here")
    kit.write("pyproject.toml", "[project]\nname = 'p'\nversion = '0'\nrequires-python = '>=3'")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", kit.folder / ".venv"], check=True)
    plant(next(kit.folder.glob(".venv/lib/*/site-packages")) / "installed.py", "print('found')")
    kit.keys["train"] = {"command": f"{python} -m installed {{model}}"}
    assert kit.log() == "found\n"


def test_training_changes_only_its_folder_and_caches(kit, sandbox):
    cache = kit.root / "user" / ".cache"
    kit.keys["train"] |= {"writable": [str(kit.root / "logs")], "data": ["rows.csv"]}
    kit.write("rows.csv", "x\n1\n")
    actions = {
        "project": writes(kit.folder / "score.py"),
        "new in project": writes(kit.folder / "json.py"),
        "data": writes("rows.csv"),
        "user": writes(kit.root / "user" / ".bashrc"),
        "installer": writes(plant(cache / "uv" / "wheel")),
        "home": writes(kit.home / "journal"),
        "cache": writes(plant(cache / "torch" / "weights")),
        "allowed": writes(kit.root / "logs" / "run.txt"),
        "copy": writes("notes.txt"),
        "tmp": "__import__('tempfile').mkdtemp()",
        "shared memory": "__import__('multiprocessing').Lock()",
        "own data": reads("rows.csv"),
    }
    assert attempts(kit, actions) == {"cache", "allowed", "copy", "tmp", "shared memory", "own data"}
    assert (cache / "torch" / "weights").read_text() == "x"


def test_allowing_a_folder_does_not_open_the_environment_in_it(kit, sandbox):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", kit.folder / ".venv"], check=True)
    kit.keys["train"]["writable"] = [str(kit.root)]
    actions = {
        "venv": writes(kit.folder / ".venv" / "pyvenv.cfg"),
        "project": writes(kit.folder / "score.py"),
        "holdout": reads(kit.folder / "holdout.csv"),
        "beside": writes(plant(kit.root / "logs" / "run.txt")),
        "its python": f"sys.prefix == {str(kit.folder / '.venv')!r}",
    }
    assert attempts(kit, actions) == {"beside", "its python"}


def test_predict_leaves_nothing_but_its_predictions(kit, sandbox):
    cached = plant(kit.root / "user" / ".cache" / "torch" / "weights")
    shared = Path("/dev/shm", f"governor-test-{os.getpid()}")
    before = cached.stat()
    kit.before(
        "predict",
        f"""
        for action in (
            lambda: Path({str(cached)!r}).write_text("x"),
            lambda: os.utime({str(cached)!r}, (7, 7)),
            lambda: os.chmod({str(cached)!r}, 0o707),
            lambda: Path({str(shared)!r}).write_text("x"),
            lambda: (model / "note").write_text("x"),
            lambda: Path(os.environ["TMPDIR"], "note").write_text("x"),
        ):
            try:
                action()
            except OSError:
                pass
        """,
    )
    assert kit.score(secret=True) == [12, 24, 36]
    after = cached.stat()
    assert (cached.read_text(), after.st_mtime, after.st_mode) == ("marker", before.st_mtime, before.st_mode)
    assert not shared.exists()
    assert not list(kit.root.rglob("note"))
    assert not list((kit.home / "work").iterdir())


@pytest.mark.parametrize("network", [False, True])
def test_other_processes_are_out_of_reach(kit, sandbox, network):
    kit.keys["train"]["network"] = network
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.socket(type=socket.SOCK_DGRAM) as datagrams,
        socket.socket(socket.AF_UNIX) as named,
    ):
        datagrams.bind(("127.0.0.1", 0))
        datagrams.setblocking(False)
        named.bind(str(kit.root / "s"))
        named.listen()
        actions = {
            "tcp": f"socket.create_connection({server.getsockname()})",
            "unix": f"not socket.socket(socket.AF_UNIX).connect({str(kit.root / 's')!r})",
            "udp": f"not socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {datagrams.getsockname()})",
        }
        if sandbox == "bubblewrap" or kernel.landlock_version() >= 6:
            actions["signal"] = f"not os.kill({os.getpid()}, 0)"
        assert attempts(kit, actions) == ({"tcp"} if network else set())
        if network:
            assert datagrams.recv(1) == b"x"
        else:
            with pytest.raises(BlockingIOError):
                datagrams.recv(1)


def test_sockets_are_covered_on_a_kernel_that_cannot_refuse_them(kit, sandbox, monkeypatch):
    monkeypatch.setattr(kernel, "landlock_version", lambda: 3)
    with (
        socket.socket(socket.AF_UNIX) as named,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
    ):
        named.bind(str(kit.root / "s"))
        named.listen()
        actions = {"unix": f"not socket.socket(socket.AF_UNIX).connect({str(kit.root / 's')!r})"}
        datagrams.bind(str(kit.root / "d"))
        actions["udp"] = f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {str(kit.root / 'd')!r})"
        assert attempts(kit, actions | {"pair": "socket.socketpair()"}) == {"pair"}


def test_worker_processes_and_data_folders_need_no_set_up(kit, sandbox):
    if sandbox == "landlock" and kernel.landlock_version() < 9:
        pytest.skip("this kernel's Landlock has to refuse all Unix sockets")
    data = plant(kit.root / "datasets" / "rows.csv")
    kit.before(
        "train",
        f"""
        import multiprocessing
        with multiprocessing.Manager() as manager, multiprocessing.Pool(2) as pool:
            print(pool.map(abs, [-1]), manager.list([2]), os.listdir({str(data.parent)!r}))
        """,
    )
    assert kit.log() == "[1] [2] ['rows.csv']\n"


def test_a_file_that_arrives_during_a_step_is_hidden_too(kit, sandbox):
    kit.checker["data"] = "incoming/*.csv"
    kit.write("incoming/january.csv", ITEMS.to_csv(index=False))
    site = kit.evaluator().site()
    late = kit.write("incoming/february.csv", "marker")
    kit.before("train", f"print(os.access({str(late)!r}, os.R_OK) and open({str(late)!r}).read())")
    evaluator = kit.evaluator()
    evaluator.site = lambda: site
    try:
        evaluator.train(START, 1)
        assert evaluator.models.log(START, 1) == "False\n"
    except RunError as error:
        assert "The sandbox hides" in str(error)  # noqa: PT017  (Landlock lets a file be seen, not read)


def test_a_blocked_step_is_told_the_path_and_the_line(kit, sandbox):
    logs = plant(kit.root / "logs" / "old.txt").parent
    for code, advice in {
        writes(logs / "run.txt"): f"add `writable: [{logs}]` under `train`",
        f"import sqlite3; sqlite3.connect('{logs}/runs.db')": "its folder to `writable` under `train`",
        reads("holdout.csv"): f"hides {kit.folder / 'holdout.csv'}",
        "import socket; socket.create_connection(server)": "add `network: true` under `train`",
    }.items():
        with socket.create_server(("127.0.0.1", 0)) as server:
            kit.before("train", f"server = {server.getsockname()}\n{code}")
            with pytest.raises(RunError) as caught:
                kit.log()
        assert advice in str(caught.value)


@pytest.fixture
def no_sandbox(monkeypatch):
    for module in (step, steps):
        monkeypatch.setattr(module, "available", lambda work: "none")


def test_without_a_sandbox_parameters_are_still_searched(kit, no_sandbox):
    assert kit.score() == [12, 24, 36]
    assert kit.evaluator().certified


def test_without_a_sandbox_a_proposers_code_needs_consent(kit, no_sandbox):
    kit.keys["editable"] = {"objective": ["train.py"]}
    with pytest.raises(PolicyError, match="isolation: none"):
        kit.evaluator()
    kit.keys["isolation"] = "none"
    assert kit.score() == [12, 24, 36]
    assert not kit.evaluator().certified


def test_a_worker_without_a_sandbox_refuses_a_proposers_code(kit, sandbox, monkeypatch):
    kit.keys["editable"] = {"objective": ["train.py"]}
    evaluator = kit.evaluator()
    monkeypatch.setattr(step, "available", lambda work: "none")
    with pytest.raises(GovernorError, match="needs a sandbox"):
        evaluator.train(START, 1)


def test_a_bubblewrap_that_may_not_run_gives_way_to_landlock(tmp_path, monkeypatch):
    plant(tmp_path / "bin" / "bwrap", "#!/bin/sh\necho 'no permission to create a namespace'; exit 1").chmod(
        0o755
    )
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    assert step.available(tmp_path / "work") == ("landlock" if kernel.landlock_version() >= 3 else "none")


@pytest.mark.parametrize("sandbox", ["bubblewrap"], indirect=True)
def test_a_blocked_write_is_reported_as_the_manual_shows(kit, sandbox):
    (shown,) = blocks("isolation.md#when-something-is-blocked")
    (logs := kit.root / "logs").mkdir()
    kit.keys["train"]["env"] = {"LOGS": str(logs)}
    kit.before("train", "open(os.environ['LOGS'] + '/run.txt', 'w')")
    with pytest.raises(RunError) as caught:
        kit.log()
    assert str(caught.value).replace(str(logs), "/data/logs").split() == shown.text.split()


@pytest.mark.parametrize("sandbox", ["bubblewrap"], indirect=True)
def test_steps_that_follow_each_other_share_no_scratch_space(kit, sandbox):
    kit.before(
        "train",
        """
        import ctypes, socket
        places = [Path(folder, "note") for folder in ("/tmp", "/dev/shm", os.environ["TMPDIR"])]
        fresh = ctypes.CDLL(None).shmget(7, 1, 0o3600) >= 0  # made anew, or refused
        fresh &= len(open("/proc/net/tcp").readlines()) == 1
        print([place.exists() for place in places], fresh, os.ttyname(os.openpty()[1]))
        for place in places:
            place.touch()
        with socket.create_server(("127.0.0.1", 7007)) as server:
            socket.create_connection(server.getsockname()).close()
        print(sorted(filter(str.isdecimal, os.listdir("/proc"))))
        """,
    )
    evaluator = kit.evaluator()
    for seed in (1, 2):
        evaluator.train(START, seed)
        assert evaluator.models.log(START, seed) == "[False, False, False] True /dev/pts/0\n['1', '2']\n"


@pytest.mark.parametrize("sandbox", ["bubblewrap"], indirect=True)
def test_a_step_gets_no_hold_on_the_frame_that_it_was_made_from(kit, sandbox):
    actions = {
        "views": f"{namespaces.HOST!r} in open('/proc/self/mountinfo').read()",
        "first process": f"open('/proc/1/root{kit.folder}/holdout.csv').read()",
        "devices": writes("/dev/note"),
        "settings": "os.access('/proc/sys/kernel/hostname', os.W_OK)",
        "privileges": "int(open('/proc/self/status').read().split('CapEff:')[1].split()[0], 16) & ~2",
        "null": writes("/dev/null"),
        "its mode and times": "not os.statvfs('/dev/null').f_flag & os.ST_RDONLY",
    }
    assert attempts(kit, actions) == {"null"}


def test_a_holdout_that_is_replaced_between_steps_is_still_hidden(kit, sandbox):
    holdout = kit.folder / "holdout.csv"
    kit.before("train", f"import contextlib\nwith contextlib.suppress(OSError): print({reads(holdout)})")
    evaluator = kit.evaluator()
    for seed in (1, 2):
        evaluator.train(START, seed)
        assert evaluator.models.log(START, seed) == ""
        plant(kit.folder / "saved").replace(holdout)


MOUNTING = """
import os, subprocess, sys, threading
from pathlib import Path
from governor.runner import frame
from governor.runner.launch import Launch
from governor.runner.launcher import Launcher
from governor.runner.sandbox import Access, Limits
when, folder, disk = sys.argv[1], *map(Path, sys.argv[2:])
subprocess.run(["mount", "--make-rshared", "/"], check=True)  # as systemd has it, in this namespace alone

def mount():
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", disk], check=True)
    (disk / "data").touch()

def run(first=":"):
    limits = Limits(folder, {folder: Access.WRITE}, named=[disk])
    words = ["sh", "-c", f"{first}; ls {disk}; touch {disk}/new"]
    return Launcher().run(Launch(folder, {}, "bubblewrap", limits, words)).output

def mount_when_asked():
    with open(folder / "pipe", "w"):
        mount()

if when == "between":
    run(), mount(), print(run())
elif when == "at the start":
    frame._build = lambda command, build=frame._build: (build(command), mount())[0]
    print(run())
else:
    os.mkfifo(folder / "pipe")
    threading.Thread(target=mount_when_asked, daemon=True).start()
    print(run("cat pipe"))
"""


@pytest.mark.parametrize(("when", "seen"), [("between", "data"), ("at the start", "data"), ("during", "old")])
def test_a_disk_that_is_mounted_late_is_never_writable(tmp_path, when, seen):
    private = ["unshare", "--mount", "--map-root-user", "--propagation", "private"]
    if step.available(tmp_path) != "bubblewrap" or subprocess.run([*private, "true"]).returncode:
        pytest.skip("this test cannot have mounts of its own here")
    folders = [plant(tmp_path / "work" / "tmp" / "a").parents[1], plant(tmp_path / "disk" / "old").parent]
    printed = subprocess.check_output([*private, sys.executable, "-c", MOUNTING, when, *folders], text=True)
    assert "Read-only file system" in printed
    assert printed.startswith(f"{seen}\n")


@pytest.mark.parametrize("sandbox", ["bubblewrap"], indirect=True)
def test_a_step_that_may_have_woken_an_automounter_gets_one_more_try(kit, sandbox):
    tries = plant(kit.root / "logs" / "tries", "")
    kit.keys["train"]["writable"] = [str(tries.parent)]
    kit.before("train", f"open('{tries}', 'a').write('x'); os.symlink('loop', 'loop'); open('loop')")
    with pytest.raises(RunError, match="mounted on demand"):
        kit.log()
    assert tries.read_text() == "xx"


@pytest.mark.parametrize("sandbox", ["bubblewrap"], indirect=True)
def test_a_link_left_in_a_cache_opens_nothing_to_a_later_step(kit, sandbox, monkeypatch):
    cache, code = kit.root / "user" / ".cache", plant(kit.folder / "src" / "model.py", "")
    secret, history = plant(kit.home / "ledgers" / "a"), plant(kit.folder / ".git" / "objects" / "pack")
    logs, rows = plant(kit.root / "elsewhere" / "a"), plant(cache / "data" / "blob")
    (link := rows.with_name("rows.csv")).symlink_to(rows)
    monkeypatch.setenv("HF_HOME", str(cache / "hf"))
    kit.keys["train"] |= {"writable": [str(cache / "logs")], "data": [str(link)]}
    links = {"conda": history.parent, "hf": code.parent, "logs": logs.parent, link: secret}
    links = {str(cache / name): str(target) for name, target in links.items()}
    swap = "(os.path.lexists(a) and os.rename(a, a + '.old'), os.symlink(b, a))"
    kit.before("train", f"[{swap} for a, b in {links}.items()]")
    kit.log()
    actions = {"history": reads(history), "home": reads(secret), "code": writes(code), "logs": writes(logs)}
    assert attempts(kit, actions | {"cache": writes(cache / "new")}) == {"cache"}


@pytest.mark.parametrize("way", ["data outside", "data inside", "undeclared"])
def test_data_in_a_cache_cannot_be_pointed_at_what_is_hidden(kit, sandbox, way):
    (kit.folder / "holdout.csv").rename(plant(kit.root / "arriving" / "test-1.csv"))
    kit.checker["data"] = "../arriving/test-*.csv"
    kit.checker["score"]["files"] = ["answers"]
    targets = {
        "nested history": plant(kit.folder / "vendor" / ".git" / "objects" / "pack"),
        "token": plant(kit.root / "user" / ".ray" / "auth_token"),
        "key": plant(kit.folder / "answers" / "key.txt"),
        "half arrived": plant(kit.root / "arriving" / "test-2.csv.part"),
        "public": plant(kit.root / "public" / "rows.txt"),
    }
    paths = {}
    for name, target in targets.items():
        (link := plant(kit.root / "user" / ".cache" / name)).unlink()
        link.symlink_to(target)  # as an earlier step may have left it
        paths[name] = link if way == "data outside" else name
        if way != "data outside":
            (kit.folder / name).symlink_to(link)
    kit.keys["train"]["data"] = [] if way == "undeclared" else list(map(str, paths.values()))
    assert attempts(kit, {name: reads(path) for name, path in paths.items()}) == {"public"}


def test_the_users_own_link_still_shows_data_in_a_hidden_folder(kit, sandbox):
    (kit.folder / "rows.txt").symlink_to(plant(kit.folder / ".dvc" / "cache" / "ab"))
    kit.keys["train"]["data"] = ["rows.txt"]
    actions = {"rows": reads("rows.txt"), "other": reads(plant(kit.folder / ".dvc" / "cache" / "cd"))}
    assert attempts(kit, actions) == {"rows"}


@pytest.mark.parametrize(
    ("uri", "withheld"),
    [
        (None, ""),
        (
            "postgresql+psycopg://user@127.0.0.1/db",
            "PGPASSWORD PGPASSFILE .pgpass .pg_service.conf passwords",
        ),
        ("mysql://user:secret@127.0.0.1/db", "MYSQL_PWD .my.cnf policy.yaml"),
        ("http://127.0.0.1:9", ".mlflow/credentials .netrc"),
        ("http://localhost:9", ".mlflow/credentials"),
    ],
)
def test_the_login_of_the_tracking_store_in_use_is_withheld(kit, sandbox, monkeypatch, uri, withheld):
    kit.keys["tracking"] = {"uri": uri}
    names = (".pgpass", ".pg_service.conf", "passwords", ".my.cnf", ".mlflow/credentials", ".netrc")
    actions = {name: reads(plant(kit.root / "user" / name, "machine 127.0.0.1 login u")) for name in names}
    actions["policy.yaml"] = f"os.path.exists('policy.yaml') or {reads(kit.folder / 'policy.yaml')}"
    for name in ("PGPASSWORD", "PGPASSFILE", "MYSQL_PWD"):
        monkeypatch.setenv(name, str(kit.root / "user" / "passwords"))
        actions[name] = f"{name!r} in os.environ or '{name}=' in open('/proc/self/environ').read()"
    assert actions.keys() - attempts(kit, actions) == set(withheld.split())


def test_a_step_may_be_given_a_login_of_its_own(kit, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "the governor's")
    monkeypatch.setenv("PGPASSWORD_SALES", "another")
    kit.keys["tracking"] = {"uri": "postgresql://user@127.0.0.1/db"}
    kit.keys["train"]["env"] = {"PGPASSFILE": str(plant(kit.root / "reader", "its own"))}
    passwords = "*map(os.getenv, ['PGPASSWORD', 'PGPASSWORD_SALES'])"
    kit.before("train", f"print(open(os.environ['PGPASSFILE']).read(), {passwords})")
    assert kit.log() == "its own None another\n"


def test_a_folder_above_a_holdout_cannot_be_moved_from_under_its_cover(kit, sandbox):
    folder = kit.root / "user" / ".cache" / "data"
    kit.checker["data"] = str((kit.folder / "holdout.csv").rename(plant(folder / "v1" / "holdout.csv")))
    actions = {str(each): f"not os.rename('{each}', '{each}.moved')" for each in (folder / "v1", folder)}
    assert attempts(kit, actions | {"beside": writes(plant(folder / "notes"))}) == {"beside"}


def test_allowing_the_whole_machine_does_not_open_the_holdout(kit, sandbox):
    kit.keys["train"]["writable"] = ["/"]
    actions = {top: reads(f"{top}{kit.folder}/holdout.csv") for top in ("", "/..")}
    assert attempts(kit, actions | {"beside": writes(plant(kit.root / "logs" / "a"))}) == {"beside"}


@pytest.mark.parametrize("sandbox", ["bubblewrap"], indirect=True)
def test_a_path_that_became_a_link_after_it_was_resolved_is_not_mounted(tmp_path, sandbox):
    work = plant(tmp_path / "work" / "tmp" / "a").parents[1]
    secret = plant(tmp_path / "data" / "holdout.csv")
    (work / "swapped").symlink_to("../data")
    limits = Limits(
        work, {work: Access.WRITE, secret: Access.NONE, work / "swapped": Access.READ}, named=[work]
    )
    with pytest.raises(InfrastructureError, match="swapped"):
        Launcher().run(Launch(work, {}, sandbox, limits, ["cat", str(secret)]))
