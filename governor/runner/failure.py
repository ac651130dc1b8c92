"""Saying in one line why a step failed, and which line of the policy would let it through."""

import errno
import os
import re
import signal
from pathlib import Path

from governor.runner.launch import Exit, Launch
from governor.runner.sandbox import Access

UNMOUNTED = os.strerror(errno.ELOOP)
"""What a step is told when it wakes an automounter. The disk is then there for the next step."""
_NETWORK = re.compile(
    "Network is unreachable|name resolution|Name or service not known|Connection refused|"
    "Could not resolve host|Couldn't connect|Failed to connect|Failed to resolve|ConnectionError"
)
_REFUSED = re.compile("Read-only file system|Permission denied|No such file|not found|does not exist")
_DATABASE = re.compile("unable to open database file|readonly database")
_PATH = re.compile(r"""['"\u2018]([^'"\u2019]+)['"\u2019]|(?<![\w'"])([\w.~-]*[/.][^\s:'",]+)""")


def describe(key: str, launch: Launch, ended: Exit, project: Path) -> str:
    if ended.status is None:
        return f"{key} was stopped after {launch.timeout:g} s; raise `{key}.timeout` if it needs longer"
    if ended.status == -signal.SIGXFSZ or f"[Errno {errno.EFBIG}]" in ended.output:
        return f"{key} wrote a file of over {(launch.largest_file or 0) >> 30} GiB, which is the limit"
    if ended.status == -signal.SIGKILL:
        return f"{key} was killed, perhaps for using too much memory"
    lines = [line.strip()[:2000] for line in ended.output.splitlines() if line.strip()]
    how = f"exited with status {ended.status}"
    if ended.status < 0:
        how = f"died of signal {-ended.status} ({signal.strsignal(-ended.status)})"
    said = f": {lines[-1][:300]}{'...' * (len(lines[-1]) > 300)}" if lines else ""
    hints = (_hint(key, line, launch, project) for line in reversed(lines[-20:]))
    hint = next(filter(None, hints), "") if launch.sandbox != "none" else ""
    message = f"{key} {how}{said}" + (f". {hint}" if hint else "")
    return "".join(letter if letter.isprintable() else " " for letter in message)


def _hint(key: str, line: str, launch: Launch, project: Path) -> str | None:
    limits = launch.limits
    if _NETWORK.search(line) and not limits.network:
        return f"The sandbox has no network; to allow it, add `network: true` under `{key}`"
    if UNMOUNTED in line and launch.sandbox == "bubblewrap":
        return "If that is a disk that is mounted on demand, list the path in `train.data` or `score.files`"
    if _DATABASE.search(line) and not key.endswith("predict"):
        return f"The sandbox may keep that database read-only; add its folder to `writable` under `{key}`"
    if not (refusal := _REFUSED.search(line)):
        return None
    missing = refusal[0] not in ("Read-only file system", "Permission denied")
    for name in reversed(
        [quoted or bare for quoted, bare in _PATH.findall(line) if "\0" not in quoted + bare]
    ):
        path = Path(os.path.realpath(launch.folder / name))
        if path.is_relative_to(launch.folder):
            path = project / path.relative_to(launch.folder)
            if limits.access(path) is not Access.NONE:
                continue
        elif path.is_relative_to(limits.work.parent) and name.startswith("../") and missing:
            path = Path(os.path.realpath(project / name))
        if limits.access(path) is Access.NONE:
            return (
                f"The sandbox hides {path}, as it does checker data and the governor's records. Training "
                "data belongs in `train.data`, and what a scorer reads beside {items} in its `files`"
            )
        if missing and name.startswith("../") and os.path.lexists(project / name):
            listing = f"{key}.files" if key.endswith(".score") else "train.data"
            return f"{key} runs in a copy of the project; to link {name} beside it, list it in `{listing}`"
        if missing and path.is_relative_to("/tmp") and os.path.lexists(path):
            return f"The sandbox has its own /tmp; to show {path}, list it in `train.data` or `{key}.env`"
        if not missing and limits.access(path) is Access.READ and name[0] != "<":
            if key.endswith("predict"):
                return f"The sandbox keeps {path} read-only, as predict may write only its folder and $TMPDIR"
            folder = path if os.path.lexists(path) or not path.suffix else path.parent
            if folder == project:
                return f"The sandbox keeps {path} read-only, like all the project; use a relative path"
            return (
                f"The sandbox keeps {path} read-only; to allow it, add `writable: [{folder}]` under `{key}`"
            )
    return None
