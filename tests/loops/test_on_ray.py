"""`governor run` as a user starts it, on a real Ray. Starts are slow, so several tests read one run."""

import json
import os
import pty
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from governor import Campaign

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

OBJECTIVE = {"proposals": 5, "space": {"weight": {"low": 1, "high": 6}}}
STRUCTURE = {
    "proposals": 2,
    "objective_proposals": 1,
    "approval": False,
    "space": {"shape": {"choices": ["narrow", "wide"]}},
}
# Python imports it in every process that inherits PYTHONPATH.
AUDIT = """
import os, sys
LOCAL = (None, "", "localhost", "127.0.0.1", "::1")
def note(*words):
    try:
        with open(os.environ["AUDIT_LOG"], "a") as file:
            print(*words, file=file)
    except OSError:  # in a step's sandbox, which has no network
        pass
def hook(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if host not in LOCAL:
        note("refused", event, host, *sys.orig_argv[1:3])
        raise PermissionError(host)
sys.addaudithook(hook)
note("watching", *map(repr, sys.orig_argv))
"""


def wait_for(condition, process=None):
    deadline = time.monotonic() + 300  # against a hang only
    while not (found := condition()):
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.communicate()
        time.sleep(0.05)
    return found


def living():
    """Each process's parent and command line."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, parent = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                found[int(folder.name)] = int(parent), (folder / "cmdline").read_text().replace("\0", " ")
    return found


def descendants(pid):
    processes, found, waiting = living(), {}, [pid]
    while waiting:
        parent = waiting.pop()
        children = {child: line for child, (above, line) in processes.items() if above == parent}
        found |= children
        waiting += children
    return found


def ray_folder(processes):
    [line] = [line for line in processes.values() if "governor.loops.head" in line]
    return Path(line.split()[-1])


def listening(pids):
    """The addresses that these processes accept connections on, as /proc writes them."""
    sockets = set()
    for handle in (handle for pid in pids for handle in Path(f"/proc/{pid}/fd").glob("*")):
        with suppress(OSError):
            sockets.add(str(handle.readlink()))
    rows = [
        line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()
    ]
    return {row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


def audited(project):
    """A user's plain environment: MLflow and Ray are quieter under pytest and CI than they would be there."""
    (project.desk / "audit").mkdir(exist_ok=True)
    (project.desk / "audit" / "sitecustomize.py").write_text(AUDIT)
    names = ("PATH", "LANG", "VIRTUAL_ENV")
    return {name: os.environ[name] for name in names if name in os.environ} | {
        "HOME": str(project.desk / "audit"),
        "PYTHONPATH": str(project.desk / "audit"),
        "AUDIT_LOG": str(project.desk / "audit.log"),
        "GOVERNOR_HOME": str(project.home),
    }


@contextmanager
def started(project, *options, stderr=subprocess.PIPE, **variables):
    process = subprocess.Popen(
        [Path(sys.executable).with_name("governor"), "run", project.policy, *options],
        cwd=project.folder,
        env=audited(project) | variables,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def finish(project, *options):
    with started(project, *options) as process:
        out, err = process.communicate()
    return SimpleNamespace(status=process.returncode, out=out, err=err)


@pytest.fixture(scope="module")
def ordeal(module_project):
    """One run in which a training hangs, and then every actor is killed."""
    project, loops = module_project, {"objective": OBJECTIVE, "structure": STRUCTURE}
    project.write(train={"parallel": 2, "resources": {"cpu": 0.5}}, loops=loops, tracking={"enabled": True})
    (project.folder / "optuna.py").write_text("raise SystemExit('imported from the working folder')")
    (project.desk / "hold").touch()
    seen = SimpleNamespace(project=project)
    with socket.create_server(("127.0.0.1", 0)) as other_cluster:
        address = f"127.0.0.1:{other_cluster.getsockname()[1]}"
        variables = {"RAY_ADDRESS": address, "RAY_AUTH_MODE": "disabled", "OMP_NUM_THREADS": "3"}
        with started(project, "--json", **variables) as process:
            wait_for(lambda: len(project.runs("ended")) == 7, process)
            with Campaign.open(project.policy, home=project.home) as campaign:
                wait_for(lambda: len(campaign.journal.decisions()) == 7, process)  # all but the one held
            seen.held = set(project.runs("began")) - set(project.runs("ended"))
            seen.processes = descendants(process.pid)
            seen.folder = ray_folder(seen.processes)
            seen.addresses = listening([process.pid, *seen.processes])
            seen.files = b"".join(path.read_bytes() for path in seen.folder.rglob("*") if path.is_file())
            for pid, line in seen.processes.items():
                if line.startswith("ray::") and "Loop" in line:
                    os.kill(pid, signal.SIGKILL)
            out, seen.err = process.communicate()
        other_cluster.setblocking(False)
        seen.attached = False
        with suppress(BlockingIOError):
            seen.attached = other_cluster.accept()
    assert process.returncode == 0, seen.err
    seen.left, seen.result = seen.processes.keys() & living().keys(), json.loads(out)
    return seen


def test_three_loops_run_as_actors_and_find_both_planted_gains(ordeal):
    titles = [line.split()[0].partition(".")[0] for line in ordeal.processes.values()]
    assert [titles.count(f"ray::{name}Loop") for name in ("Weights", "Objective", "Structure")] == [2, 1, 1]
    assert ordeal.result["champion"]["structure"] == {"shape": "wide"}
    assert abs(ordeal.result["champion"]["objective"]["weight"] - 3) < 1.5
    assert {"outcomes", "findings", "alpha_left", "tracking_uri", "experiment"} <= ordeal.result.keys()
    assert ordeal.result["link"].startswith("http://127.0.0.1:")
    assert "Up to 7 proposals: expect about 8 training runs." in ordeal.err.partition("#")[0]


def test_a_slow_run_stalls_no_other_and_killed_actors_are_replaced(ordeal):
    [held] = ordeal.held
    assert ordeal.project.runs("began").count(held) == 2
    ended = ordeal.project.runs("ended")
    assert held in ended
    assert len(set(ended)) == len(ended) == 8
    assert "Ray lost the WeightsLoop actor" in ordeal.err
    assert "Ray lost the StructureLoop actor" in ordeal.err
    assert ordeal.result["outcomes"]["invalid"] == 0


def test_nothing_off_the_machine_is_contacted_and_nothing_listens_beyond_it(ordeal):
    log = (ordeal.project.desk / "audit.log").read_text()
    assert "refused" not in log
    for program in ("governor.loops.head", "default_worker.py", "agent.py", "runtime_env"):
        assert program in log
    assert (ordeal.project.home / "mlflow").is_dir()
    assert ordeal.addresses
    assert all(address.endswith("0100007F") for address in ordeal.addresses)
    assert not ordeal.attached


def test_the_audit_would_notice(project):
    # Only the event is raised: no socket is made.
    code = "import sys; sys.audit('socket.connect', None, ('elsewhere.invalid', 80))"
    assert subprocess.run([sys.executable, "-c", code], env=audited(project), capture_output=True).returncode
    assert "refused socket.connect" in (project.desk / "audit.log").read_text()


def test_steps_get_the_user_s_settings_and_not_ray_s_token(ordeal):
    seen = {*(ordeal.project.desk / "seen").read_text().splitlines()}
    assert [json.loads(line) for line in seen] == [[[], os.nice(0), {"OMP_NUM_THREADS": "3"}]]


def test_no_row_is_in_ray_s_folder_and_nothing_is_left(ordeal):
    assert b"WeightsLoop" in ordeal.files
    assert b"hush-" not in ordeal.files
    assert not ordeal.folder.exists()
    assert not ordeal.left


def test_a_run_resumes_after_kill_and_ctrl_c_which_leave_nothing_behind(project):
    project.write(loops={"objective": OBJECTIVE | {"proposals": 3}})
    for stop, status in ((signal.SIGKILL, -9), (signal.SIGINT, 130)):
        (project.desk / "held").unlink(missing_ok=True)
        (project.desk / "hold").touch()
        with started(project) as process:
            wait_for((project.desk / "held").exists, process)
            if stop == signal.SIGKILL:  # let one proposal through, and stop the next
                (project.desk / "hold").touch()
                (project.desk / "held").unlink()
                wait_for((project.desk / "held").exists, process)
            processes = descendants(process.pid)
            os.killpg(process.pid, stop)
            _, err = process.communicate()
        assert process.returncode == status
        assert "Traceback" not in err
        wait_for(lambda left=processes: not left.keys() & living().keys())
        assert not ray_folder(processes).exists()

    screen, terminal = pty.openpty()
    with started(project, stderr=terminal, TERM="xterm") as process, open(screen, "rb", buffering=0) as shown:  # noqa: PTH123
        os.close(terminal)
        drawn = b""
        with suppress(OSError):
            while more := shown.read(4096):
                drawn += more
        assert process.stdout.read().startswith("The search has finished.")
    assert b"2/2" in drawn
    assert b"[weight=" in drawn  # not taken for markup
    assert len(set(project.runs("ended"))) == len(project.runs("ended")) == 4

    (project.desk / "audit.log").unlink()
    again = finish(project, "--json")
    assert json.loads(again.out)["message"].startswith("Nothing to do.")
    assert json.loads(again.out)["outcomes"]["invalid"] == 0
    assert "governor.loops.head" not in (project.desk / "audit.log").read_text()


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({}, "needs a `loops.objective`"),
        ({"loops": {"objective": OBJECTIVE}, "train": {"call": "nowhere:train"}}, "has no nowhere.py"),
        ({"loops": {"objective": {"proposals": 1, "proposer": {"command": "python no.py"}}}}, "there is no"),
    ],
)
def test_a_fault_in_the_policy_is_one_line_before_ray_starts(project, sections, words):
    project.write(**sections)
    ended = finish(project)
    [line] = ended.err.splitlines()
    assert ended.status == 1
    assert words in line
    assert "governor.loops.head" not in (project.desk / "audit.log").read_text()
    assert not project.runs("began")


def test_resources_that_are_not_there_are_an_error_before_any_training(project):
    project.write(loops={"objective": OBJECTIVE}, train={"resources": {"quantum": 1}})
    ended = finish(project)
    assert ended.status == 1
    assert "train.resources.quantum" in ended.err
    assert "this machine has 0" in ended.err
    assert not project.runs("began")


def test_a_start_that_fails_while_ray_starts_is_trained_once_and_stops_the_run(project):
    tries = project.desk / "tries"
    command = ["sh", "-c", f"echo x >> {tries}; echo no luck; exit 3", "{model}"]
    project.write(loops={"objective": OBJECTIVE}, train={"call": None, "command": command})
    ended = finish(project)
    assert ended.status == 1
    assert "no luck" in ended.err.splitlines()[-1]
    assert "Traceback" not in ended.err
    assert tries.read_text() == "x\n"
