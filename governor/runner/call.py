"""Running a step's `call: module:function` in a forked child.

Like `warden`, this runs in the user's Python, and imports only the standard library.
"""

from __future__ import annotations

import atexit
import gc
import importlib
import importlib.util
import json
import os
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

NEEDS = ("inspect", "traceback")
"""What `run` imports. They are slow to load, and a command has no use for them."""
_PATH_ENDING = re.compile("_(path|file|dir|folder)$")


def import_libraries(modules: list[str]) -> None:
    """Import what is installed. An editable install may be the project itself, and is left to the child."""
    for module in modules:
        # A broken import fails again in the child, where the user sees it.
        with suppress(Exception, SystemExit):
            spec = importlib.util.find_spec(module.partition(".")[0])
            origin = (spec and spec.origin) or ""
            if origin.startswith(str(Path(os.__file__).parent)) or re.search("(site|dist)-packages", origin):
                importlib.import_module(module)


def run(
    target: str, roots: list[str], values: dict[str, Any], paths: list[str], output: str, id_column: str
) -> NoReturn:
    status = 1
    try:
        _forget_the_warm_process()
        sys.path[:0] = roots
        module, _, attribute = target.partition(":")
        sys.argv[:] = [module]
        if os.access(f"{module}.py", os.F_OK):
            sys.modules.pop(module, None)
        function: Any = importlib.import_module(module)
        for name in attribute.split("."):
            function = getattr(function, name)
        values.update({name: Path(values[name]) for name in paths})
        positional, named = _arguments(function, values, output)
        result = function(*positional, **named)
        if result is not None and not values[output].exists():
            _write(result, values, output, id_column)
        status = 0
    except SystemExit as stop:
        status = stop.code or 0 if isinstance(stop.code, (int, type(None))) else 1
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
    except BaseException as error:  # noqa: BLE001  (whatever the user's code raises)
        import traceback

        sys.stdout.flush()
        traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
    finally:
        _exit(status)


def _forget_the_warm_process() -> None:
    """Children would otherwise share one temporary folder and one stream of unseeded random numbers."""
    if "tempfile" in sys.modules:
        sys.modules["tempfile"].tempdir = None  # type: ignore[attr-defined]
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()


def _exit(status: int) -> NoReturn:
    """All of a normal exit that a user can observe. Unloading the libraries would take far longer."""
    try:
        if "threading" in sys.modules:
            sys.modules["threading"]._shutdown()
        atexit._run_exitfuncs()
        for thing in gc.get_objects():
            if type(thing).__module__ == "_io":
                with suppress(AttributeError, OSError, ValueError):
                    thing.flush()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)


def _arguments(
    function: Callable[..., Any], values: dict[str, Any], output: str
) -> tuple[list[Any], dict[str, Any]]:
    import inspect

    settings = {**values.get("structure", {}), **values.get("objective", {})}
    offered = {**settings, **values}
    spelled = {"out": values[output], "output": values[output]}
    spelled.update({name.replace("-", "_"): value for name, value in offered.items()})
    positional, named = [], {}
    for name, parameter in inspect.signature(function).parameters.items():
        plain = name if name in spelled else _PATH_ENDING.sub("", name)
        if parameter.kind is parameter.VAR_KEYWORD:
            named.update(offered)
        elif plain in spelled and (plain == name or isinstance(spelled[plain], Path)):
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(spelled[plain])
            else:
                named[name] = spelled[plain]
        elif parameter.default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL:
            sys.exit(f"the parameter `{name}` needs a default, or one of these names: {', '.join(offered)}")
    return positional, named


def _write(result: Any, values: dict[str, Any], output: str, id_column: str) -> None:
    """What a function returns in place of writing its output, as JSON Lines."""
    # Predictions have a set form, and so a file ending, only where a built-in judge reads them.
    column = {"scores": "score", "predictions": "prediction"}.get(output) if values[output].suffix else None
    ids = None
    if hasattr(result, "columns"):
        rows = result.to_dict("records")
    elif column and isinstance(result, Mapping):
        ids, rows = list(result), list(result.values())
    elif isinstance(result, (Mapping, str)):
        rows = [result]
    else:
        rows = list(result.tolist() if hasattr(result, "tolist") else result)
    if column and ids is None and rows and not isinstance(rows[0], Mapping):
        decode = json.JSONDecoder().raw_decode
        ids = [decode(line)[0][id_column] for line in values["items"].read_bytes().decode().splitlines()]
        if len(rows) != len(ids):
            sys.exit(f"it returned {len(rows)} {output} for {len(ids)} items")
    lines = encode_each(rows)
    if ids is not None:
        start = f"{{{json.dumps(id_column)}: "
        lines = [f'{start}{item}, "{column}": {lines[at]}}}' for at, item in enumerate(encode_each(ids))]
    values[output].write_bytes("\n".join([*lines, ""]).encode())


def encode_each(values: list[Any], default: Callable[[Any], Any] = lambda value: value.tolist()) -> list[str]:
    """Each value as JSON. One call for all is several times as quick, and JSON escapes a line's end."""
    if values and set(map(type, values)) <= {str, int, float, bool, type(None)}:
        return json.dumps(values, separators=("\n", ""))[1:-1].split("\n")
    return list(map(json.JSONEncoder(default=default).encode, values))
