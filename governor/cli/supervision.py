"""Running an outside agent in the sandbox, and answering it while it runs."""

import os
import select
import socket
import sysconfig
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing
from dataclasses import replace
from pathlib import Path

from governor.checkers.steps import StepEvaluator
from governor.cli.client import SOCKET
from governor.cli.desk import Desk
from governor.errors import GovernorError
from governor.gate.governor import Governor
from governor.policies.schema import Step
from governor.runner import kernel
from governor.runner.folders import scratch
from governor.runner.launch import Launch
from governor.runner.launcher import Launcher
from governor.runner.sandbox import Access
from governor.runner.step import NO_SANDBOX, Task


def supervise(
    gate: Governor, words: Sequence[str], *, network: bool, writable: Sequence[Path], output: int
) -> int:
    """Returns the command's exit code. `output` is the descriptor for what it prints."""
    steps = gate.evaluator
    assert isinstance(steps, StepEvaluator)
    _require_sandbox(gate, steps)
    gate.ready()
    step = Step(
        command=["agent"], network=network, writable=[str(path.expanduser().absolute()) for path in writable]
    )
    with scratch(steps.runner.work) as folder, socket.socket(socket.AF_UNIX) as listener:
        launch = replace(_launch(gate, steps, step, words, folder), streams=[0, output, 2])
        with chdir(folder):  # a socket's whole path may be only about 100 bytes long
            listener.bind("socket")
        listener.listen()
        status = _serve(Desk(gate, steps.project, launch.folder), listener, launch)
    return status if status >= 0 else 128 - status


def _require_sandbox(gate: Governor, steps: StepEvaluator) -> None:
    kind = steps.runner.sandbox(steps.site())
    if kind == "none" and gate.policy.isolation != "none":
        raise gate.policy.error("isolation", NO_SANDBOX)
    if kind == "landlock" and kernel.landlock_version() < 9:
        raise GovernorError(
            "This kernel's Landlock cannot allow one socket and refuse others. Install bubblewrap."
        )
    if kind == "none":
        steps.certified = False


def _launch(gate: Governor, steps: StepEvaluator, step: Step, words: Sequence[str], folder: Path) -> Launch:
    site, given = steps.site(), steps.project.for_candidate(gate.lead.files)
    launch = steps.runner.prepare(
        Task("supervise", step, site, given, "socket", "socket"), gate.store, folder
    )
    # The agent may outlast a save of the holdout, and a mask on one file does not cover its replacement.
    paths = launch.limits.paths | {site.project: Access.NONE}
    moved = {str(site.project / name): str(launch.folder / name) for name in given.files}
    search = [launch.environment["PATH"], sysconfig.get_path("scripts")]
    return replace(
        launch,
        words=[moved.get(word, word) for word in words],
        environment={**launch.environment, SOCKET: str(folder / "socket"), "PATH": os.pathsep.join(search)},
        limits=replace(launch.limits, paths=paths, named=[*launch.limits.named, *map(Path, words)]),
    )


def _serve(desk: Desk, listener: socket.socket, launch: Launch) -> int:
    """The gate stays on this thread, where Ctrl-C unwinds it."""
    ended, ending = socket.socketpair()
    with ended, ThreadPoolExecutor(1) as pool, closing(Launcher()) as launcher:
        running = pool.submit(launcher.run, launch)
        running.add_done_callback(lambda _: ending.close())
        while ended not in select.select([ended, listener], [], [])[0]:
            with listener.accept()[0] as line:
                desk.attend(line)
        return running.result().status or 0
