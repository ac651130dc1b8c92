"""Faults in a policy's steps that can be found without running them."""

import ast
import os
import shutil
import subprocess
from pathlib import Path

from governor.policies.messages import suggest
from governor.policies.placeholders import names_in
from governor.policies.schema import Policy, Step
from governor.runner.code import SCRIPTS, import_roots, parse
from governor.runner.paths import locate, matches, steps
from governor.runner.pinned import pinned_code
from governor.runner.site import Site

_INSTALLED = "import importlib.util, sys; sys.exit(importlib.util.find_spec(sys.argv[1]) is None)"


def preflight(policy: Policy) -> None:
    """Raise a `PolicyError` for the first section, program, file or function that is not there."""
    for name, checker in policy.checkers.items():
        key = f"checkers.{name}"
        if not (checker.predict or policy.predict):
            raise policy.error(key, "nothing predicts for it; add a `predict` section with a `command`")
        if not (checker.score or checker.metric):
            raise policy.error(key, "has no `score`; add one that writes {scores}, or a built-in `metric`")
    site = Site.of(policy, ())
    for key, step in steps(policy):
        for listing in ("data", "files"):
            for place, name in enumerate(getattr(step, listing, ())):
                if not matches(policy, name):
                    raise policy.error(f"{key}.{listing}.{place}", _missing(policy, name))
        if step.writable and key.endswith("predict"):
            raise policy.error(
                f"{key}.writable",
                "predict sees sealed rows, so it may leave nothing behind; write to $TMPDIR",
            )
        check_step(policy, key, step, site)
    pinned_code(policy)


def check_notify(policy: Policy) -> None:
    """These commands run outside the sandbox, on the user's own PATH."""
    for event, words in policy.notify:
        if words and not names_in(words[0]):
            _check_program(policy, f"notify.{event}", words[0], os.environ.get("PATH"))
            _check_script(policy, f"notify.{event}", words)


def check_step(policy: Policy, key: str, step: Step, site: Site) -> None:
    if step.command:
        _check_command(policy, key, step, step.command, site)
    if step.call:
        module, _, function = step.call.partition(":")
        source = _find_module(policy, f"{key}.call", step, module, site)
        if source and (names := _defined(source)) and not names & {function.partition(".")[0], "*"}:
            advice = suggest(function, names) or "define it at the top level"
            raise policy.error(f"{key}.call", f"{source.name} has no function `{function}`; {advice}")


def _missing(policy: Policy, name: str) -> str:
    return f"there is no {locate(policy, name)}; a relative path starts at the policy's folder"


def _check_command(policy: Policy, key: str, step: Step, words: list[str], site: Site) -> None:
    key, program = f"{key}.command", words[0]
    if names_in(program):
        return
    if program != "python":
        _check_program(policy, key, program, (site.environment(os.environ) | step.env)["PATH"])
    elif words[1:2] == ["-m"] and words[2:] and not names_in(words[2]):
        _find_module(policy, key, step, words[2], site)
    _check_script(policy, key, words)


def _check_program(policy: Policy, key: str, program: str, path: str | None) -> None:
    if "/" in program:
        if not locate(policy, program).is_file():
            raise policy.error(key, _missing(policy, program))
        if not os.access(locate(policy, program), os.X_OK):
            raise policy.error(key, f"{program} is not executable; use `chmod +x`, or name its interpreter")
    elif not shutil.which(program, path=path):
        local = locate(policy, program).is_file()
        fix = f"name its interpreter, or write ./{program}" if local else "install it, or give its path"
        raise policy.error(key, f"`{program}` is not on the PATH; {fix}")


def _check_script(policy: Policy, key: str, words: list[str]) -> None:
    script = next((word for word in words[1:] if word not in ("-u", "-O", "-B", "run", "python")), "")
    plain = script.endswith(SCRIPTS) and not names_in(script) and " " not in script
    if plain and not script.startswith("-") and not locate(policy, script).is_file():
        raise policy.error(key, _missing(policy, script))


def _find_module(policy: Policy, key: str, step: Step, module: str, site: Site) -> Path | None:
    """Its source if that is in the project. Nothing is imported: the code may be a proposer's."""
    stems = [policy.folder.joinpath(root, *module.split(".")) for root in import_roots(step)]
    for source in (file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py"))):
        if source.is_file():
            return source
    probe = [str(site.interpreter), "-c", _INSTALLED, module.partition(".")[0]]
    if not any(map(Path.is_dir, stems)) and subprocess.call(probe, cwd="/", env=os.environ | step.env):
        file = f"{module.replace('.', '/')}.py"
        raise policy.error(key, f"the project has no {file}, and {site.interpreter} has no module `{module}`")
    return None


def _defined(source: Path) -> set[str]:
    """Every name that the file could bind; `*` if there is no telling."""
    names = set()
    for node in ast.walk(parse(source.read_bytes())):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add("*" if node.name == "__getattr__" else node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names
