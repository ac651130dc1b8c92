"""Checks on steps: each can be started, and is given only what it may know."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from governor.policies.messages import suggest
from governor.policies.placeholders import OFFERED, names_in
from governor.policies.schema import Policy, Step, Train
from governor.policies.source import Problem

_WRITES = {"predict": "predictions", "score": "scores", "generate": "items"}


def problems(policy: Policy) -> Iterator[Problem]:
    for key, step in policy.steps.items():
        yield from _form(key, step)
        for place, text in _texts(step):
            yield from _placeholders(policy, key.rpartition(".")[2], f"{key}.{place}", text)
    for event, command in policy.notify:
        for word in command or []:
            yield from _placeholders(policy, "notify", f"notify.{event}", word)
    yield from _claim(policy)
    yield from _supervision(policy)
    yield from _outputs(policy)
    if policy.train:
        yield from _saves(policy.train)


def given(step: Step, *names: str) -> bool:
    """Whether a step gets any of these placeholders. A `call` can ask for all that its kind is offered."""
    return bool(step.call) or any(name in names for _, text in _texts(step) for name in names_in(text))


def _texts(step: Step) -> Iterator[tuple[str, str]]:
    yield from (("command", word) for word in step.command or [])
    yield from ((f"env.{name}", value) for name, value in step.env.items())


def _form(key: str, step: Step) -> Iterator[Problem]:
    if step.command is None and step.call is None:
        yield key, "has nothing to run; add `command: python SCRIPT ...` or `call: module:function`"
    if step.command is not None and step.call is not None:
        yield f"{key}.call", "a step takes `command` or `call`, not both; remove one"
    if step.call is not None:
        module, _, function = step.call.partition(":")
        if module.endswith(".py") or not all(
            part.isidentifier() for part in f"{module}.{function}".split(".")
        ):
            yield f"{key}.call", "must be `module:function`; for main() in src/train.py, `src.train:main`"
    for name in step.env:
        if not name or "=" in name:
            yield f"{key}.env.{name}", "is not a variable's name; write `NAME: value`"


def _placeholders(policy: Policy, kind: str, key: str, text: str) -> Iterator[Problem]:
    settings = [f"{part}.{name}" for part, values in policy.start for name in values]
    offered = [name for name in OFFERED[kind] if not name.endswith(".KEY")]
    offered += settings if "candidate" in offered else []
    for name in names_in(text):
        if name in offered:
            continue
        part, dot, setting = name.partition(".")
        general = f"{part}.KEY" if dot else name
        if same := [other for other in offered if other.endswith(f".{setting or name}")]:
            yield key, f"unknown placeholder {{{name}}}; did you mean `{{{same[0]}}}`?"
        elif general in OFFERED[kind]:
            hint = suggest(setting, getattr(policy.start, part))
            yield key, f"{{{name}}} is not in `start.{part}`; add it there, or {hint}"
        elif kind == "score" and general in OFFERED["train"]:
            yield key, f"`score` is not given {{{name}}}, or a candidate could steer its own score; remove it"
        elif any(general in names for names in OFFERED.values()):
            yield key, f"`{kind}` is not given {{{name}}}; it has {', '.join(OFFERED[kind])}"
        else:
            literal = f"write {{{{{name}}}}} for literal braces"
            yield key, f"unknown placeholder {{{name}}}; {literal}, or {suggest(name, offered)}"
    if found := re.search(r"\$\{((objective|structure)\.[\w.-]+|seed)\}", text):
        yield key, f"{found[0]} would not be filled in; remove the `$`"


def _claim(policy: Policy) -> Iterator[Problem]:
    train, claim = policy.train, policy.governor.claim
    if train is None and claim == "recipe" and policy.predictors:
        yield "governor.claim", "a `recipe` is tested by training again; add `train`, or use `claim: model`"
    if train and claim != "model" and not given(train, "seed", "candidate"):
        yield (
            "train.command",
            "never gets the seed, which `claim: recipe` needs to train again; "
            "pass {seed} or {candidate}, or set `governor.claim: model`",
        )


def _outputs(policy: Policy) -> Iterator[Problem]:
    """A step's working copy is thrown away, and these faults would show only after a training run."""
    train = policy.train
    if (
        train
        and not (train.saves or given(train, "model", "checkpoints"))
        and any(given(step, "model") for step in policy.predictors)
    ):
        yield (
            "train.command",
            "is not told where to save, so `predict` would find nothing; pass the folder {model}, "
            "or name the path that it saves to, as in `saves: [model.pkl]`",
        )
    for key, step in policy.steps.items():
        if (output := _WRITES.get(key.rpartition(".")[2])) and not given(step, output):
            yield f"{key}.command", f"is not told where to write; pass {{{output}}}"


def _saves(train: Train) -> Iterator[Problem]:
    for index, name in enumerate(train.saves):
        key, path = f"train.saves.{index}", PurePath(name)
        if "*" in name or names_in(name):
            yield key, "takes no wildcard or placeholder; name the folder that holds the files"
        for other in train.saves[:index]:
            if path.is_relative_to(other) or PurePath(other).is_relative_to(path):
                yield key, f"overlaps {other}; list only the outer one"
        for data in train.data:
            if path.parts and PurePath(data).is_relative_to(path):
                yield key, f"would leave out {data}, which is in `train.data`; list narrower paths"


def _supervision(policy: Policy) -> Iterator[Problem]:
    if not (train := policy.train):
        return
    if not (rules := train.supervise):
        if any("checkpoints" in names_in(text) for _, text in _texts(train)):
            yield "train", "{checkpoints} is for a supervised run; add `supervise: {proxy: maximize}`"
        return
    if not given(train, "checkpoints"):
        yield (
            "train.command",
            "never gets {checkpoints}, the folder that a supervised run reports to; pass it",
        )
    if rules.checker and rules.checker not in policy.checkers:
        yield "train.supervise.checker", f"names no checker; {suggest(rules.checker, policy.checkers)}"
    if rules.checker and policy.checkers[rules.checker].independence == "self":
        yield (
            "train.supervise.checker",
            "ranks as `self`, so it would rise with the proxy; name a `benchmark` or better",
        )
