import os
import signal
import socket
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from governor.candidate import Candidate
from governor.errors import InfrastructureError, RunError
from governor.runner.launch import Launch, Warm
from governor.runner.launcher import Launcher
from governor.runner.line import MAX_OUTPUT
from governor.runner.sandbox import Access, Limits
from tests.runner.kit import ITEMS, START, eventually, running

everywhere = pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock", "none"], indirect=True)

DRIVER = """
import sys
from pathlib import Path
from governor.runner.launch import Launch
from governor.runner.launcher import Launcher
from governor.runner.sandbox import Access, Limits
folder = Path(sys.argv[1])
Launcher().run(Launch(folder, {}, sys.argv[2], Limits(folder, {folder: Access.WRITE}), ["sh", "daemon.sh"]))
"""


def start_daemon(kit, then):
    """Training leaves a process in a session of its own. Returns what to know it by."""
    marker = f"600.{uuid.uuid4().int % 10**12}"
    kit.before("train", f"subprocess.Popen(['sleep', '{marker}'], start_new_session=True)\n{then}")
    return marker


@everywhere
def test_nothing_outlives_a_step(kit, sandbox):
    marker = start_daemon(kit, "")
    kit.log()
    assert not running(marker)


@everywhere
def test_a_timeout_ends_all_that_the_step_started(kit, sandbox):
    marker = start_daemon(kit, "time.sleep(600)")
    kit.keys["train"]["timeout"] = 0.3
    with pytest.raises(RunError, match=r"stopped after 0.3 s; raise `train.timeout`"):
        kit.log()
    assert not running(marker)


@everywhere
def test_nothing_outlives_a_killed_governor(tmp_path, sandbox):
    marker = f"600.{uuid.uuid4().int % 10**12}"
    (tmp_path / "tmp").mkdir()
    (tmp_path / "daemon.sh").write_text(f"setsid sleep {marker} &\nsleep {marker}\n")
    with subprocess.Popen([sys.executable, "-c", DRIVER, tmp_path, sandbox]) as driver:
        assert eventually(lambda: len(running(marker)) == 2)
        driver.send_signal(signal.SIGKILL)
    assert eventually(lambda: not running(marker))


def test_closing_stops_a_step_and_blames_no_candidate(kit):
    marker = start_daemon(kit, "time.sleep(600)")
    evaluator = kit.evaluator()
    with ThreadPoolExecutor() as pool:
        training = pool.submit(evaluator.train, START, 1)
        assert eventually(lambda: running(marker))
        evaluator.close()
        with pytest.raises(InfrastructureError):
            training.result()
    assert not running(marker)


def test_a_lost_warm_process_is_replaced(kit):
    evaluator = kit.evaluator()
    evaluator.train(START, 1)
    for process, _ in evaluator.runner.launcher._warm.values():
        process.kill()
        process.wait()
    evaluator.train(START, 2)
    assert evaluator.models.path(START, 2).exists()


@everywhere
def test_a_warden_goes_on_only_after_a_step_that_told_it_nothing(tmp_path, sandbox):
    (tmp_path / "tmp").mkdir()
    launcher = Launcher()

    def wardens_after(script, **limits):
        limits = Limits(tmp_path, {tmp_path: Access.WRITE}, **limits)
        ended = launcher.run(Launch(tmp_path, {}, sandbox, limits, ["sh", "-c", script], timeout=60))
        return ended.status, list(launcher._idle[Warm()])

    status, first = wardens_after("exit 0")
    assert (status, len(first)) == (0, 1)
    assert wardens_after("exit 0") == (0, first)
    assert wardens_after("exit 7") == (7, [])
    _, [lost] = wardens_after("exit 0")
    lost.line.shutdown(socket.SHUT_RDWR)
    status, [new] = wardens_after("exit 0")
    assert (status, new == lost) == (0, False)
    if sandbox == "bubblewrap":
        same_network = f"test $(readlink /proc/self/ns/net) = '{Path('/proc/self/ns/net').readlink()}'"
        assert [wardens_after(same_network, network=on)[0] for on in (True, False, True)] == [0, 1, 0]
    else:  # it reaps the orphans, and would learn their names and statuses
        assert wardens_after("sleep 600 & exit 0") == (0, [])
    launcher.close()


@pytest.mark.parametrize("sandbox", ["landlock", "none"], indirect=True)
def test_limits_that_a_step_sets_on_its_parent_reach_no_later_step(kit, sandbox):
    kit.before(
        "train",
        """
        import resource
        print(resource.getrlimit(resource.RLIMIT_NOFILE), os.nice(0), os.sched_getaffinity(0))
        if seed == 1:
            resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (177, 177))
        try:  # root's steps have too few privileges for these
            if seed == 2:
                os.setpriority(os.PRIO_PROCESS, os.getppid(), 19)
            if seed == 3:
                os.sched_setaffinity(os.getppid(), [min(os.sched_getaffinity(0))])
        except PermissionError:
            pass
        """,
    )
    evaluator, seeds = kit.evaluator(), range(1, 5)
    for seed in seeds:
        evaluator.train(START, seed)
    assert len({evaluator.models.log(START, seed) for seed in seeds}) == 1


def test_only_the_end_of_a_flood_is_kept(kit):
    kit.before("train", "print('x' * 5_000_000); print('end')")
    log = kit.log()
    assert len(log) == MAX_OUTPUT
    assert log.endswith("x\nend\n")


def test_a_call_pays_for_imports_once_and_shares_no_state(kit):
    kit.write(
        "train.py",
        """
        import sys
        warm = "numpy" in sys.modules
        import numpy.random
        def train(w):
            print(warm, getattr(numpy, "left", None), numpy.random.rand())
            numpy.left = w
        """,
    )
    evaluator, other = kit.evaluator(), Candidate(objective={"w": 3})
    for candidate in (START, other):
        evaluator.train(candidate, 1)
    first, second = (evaluator.models.log(candidate, 1).split() for candidate in (START, other))
    assert first[:2] == second[:2] == ["True", "None"]
    assert first[2] != second[2]


def test_steps_share_their_imports_unless_a_candidate_chose_them(kit):
    kit.keys["editable"] = {"objective": ["predict.py"]}
    kit.before("score", "assert 'numpy' not in sys.modules")
    evaluator = kit.evaluator()
    evaluator.score(START, 1, "judge", ITEMS, secret=False)
    assert len(evaluator.runner.launcher._warm) == 1
    edited = kit.edited("predict.py", "import numpy\n" + (kit.folder / "predict.py").read_text())
    assert list(kit.evaluator().score(edited, 1, "judge", ITEMS, secret=False)) == [12, 24, 36]


def test_a_library_is_not_imported_ahead_of_the_variables_set_for_it(kit):
    kit.write(
        "train.py",
        """
        import settings, sys
        print("decimal" in sys.modules)
        import decimal
        def train(): pass
        """,
    )
    kit.write("settings.py", "import os\nos.environ['DECIMAL_PLACES'] = '1'")
    assert kit.log() == "False\n"


def test_a_candidate_cannot_choose_what_is_imported_outside_the_sandbox(kit):
    kit.keys["editable"] = {"objective": ["train.py"]}
    code = "import sys\nprint('decimal' in sys.modules)\nimport decimal\ndef train(): pass"
    assert kit.log(kit.edited("train.py", code)) == "False\n"


def test_steps_get_the_users_variables_and_none_of_the_governors(kit, monkeypatch):
    for name in ("RAY_AUTH_TOKEN", "GOVERNOR_HOME", "MLFLOW_TRACKING_PASSWORD", "USERS_OWN"):
        monkeypatch.setenv(name, "marker")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    kit.before(
        "train",
        """
        print(open("/proc/self/environ").read().count("marker"), os.environ["USERS_OWN"])
        print(os.environ["OMP_NUM_THREADS"], os.nice(0), len(os.listdir("/proc/self/fd")))
        """,
    )
    assert kit.log() == f"1 marker\n3 {os.nice(0)} 4\n"


def test_a_commands_libraries_are_compiled_once_though_it_cannot_write_them(kit, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", kit.folder / ".venv"], check=True)
    (site,) = kit.folder.glob(".venv/lib/*/site-packages")
    library = kit.write(site / "library" / "__init__.py", "").parent
    kit.keys["train"] = {"command": f"python {kit.write('fit.py', 'import library').name} {{model}}"}
    kit.log()
    assert list(library.rglob("*.pyc"))
