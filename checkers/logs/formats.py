"""Telling which tool wrote a log, from its content."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from governor.checkers.logs import inspect_ai, junit, lm_eval, openai_evals, promptfoo, swebench
from governor.checkers.records import from_records, parse_json, read_flat
from governor.checkers.sheet import Sheet, read_text
from governor.errors import DataError

_JSON_LOGS = {
    "lm-evaluation-harness": lm_eval,
    "Inspect": inspect_ai,
    "OpenAI evals": openai_evals,
    "promptfoo": promptfoo,
    "SWE-bench": swebench,
}


def read_json(path: Path) -> Sheet:
    """A tool's log, or else a plain table."""
    text = read_text(path)
    if flat := read_flat(path, text):
        row = {name: cells[0] for name, cells in flat.columns.items()}
        if not any(reader.recognises(row) for reader in _JSON_LOGS.values()):
            return flat
    values, place = parse_json(path, text)
    first: Any = values[0] if values else None
    if isinstance(first, dict):
        for tool, reader in _JSON_LOGS.items():
            if reader.recognises(first):
                with _written_by(tool, path):
                    sheet: Sheet = reader.read(path, values)
                    return sheet
        if {"results", "configs", "versions"} <= set(first):
            raise DataError(f"{path} holds only totals. Run lm_eval with --log_samples, and give its folder.")
    return from_records(path, values, place)


def read_eval(path: Path) -> Sheet:
    with _written_by("Inspect", path):
        return inspect_ai.read_archive(path)


def read_xml(path: Path, files: list[Path]) -> Sheet:
    with _written_by("JUnit", path):
        return junit.read(path, files)


def read_folder(path: Path) -> Sheet:
    """One run that its tool wrote as several files."""
    if samples := sorted(path.rglob("samples_*.jsonl")):
        with _written_by("lm-evaluation-harness", path):
            return lm_eval.read_run(path, {file: parse_json(file, read_text(file))[0] for file in samples})
    if reports := sorted(path.glob("*.xml")):
        return read_xml(path, reports)
    raise DataError(f"{path} is a folder with no samples_*.jsonl or JUnit .xml files. Give a file in it.")


@contextmanager
def _written_by(tool: str, path: Path) -> Iterator[None]:
    """Readers take a log's shape for granted, and this turns any other shape into a message."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        fault = f"has no {error}" if isinstance(error, KeyError) else "has an unexpected shape"
        raise DataError(
            f"{path} looks like a log from {tool}, but a record {fault}. Export it again."
        ) from None
