"""The reference and the editors' JSON Schema, both made from the schema.

Run `python -m governor.policies.reference docs` after changing a key.
"""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo

from governor.policies.outline import sections
from governor.policies.placeholders import OFFERED
from governor.policies.schema import Amount, Policy, Section, Step

_MARK = "<!-- The rest is generated: python -m governor.policies.reference docs -->\n"
_TYPES = {
    "string": "text",
    "integer": "whole number",
    "number": "number",
    "boolean": "`true`, `false`",
    "array": "list",
    "object": "mapping",
}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def json_schema() -> dict[str, Any]:
    schema = Policy.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        for described in section["properties"].values():
            described.pop("default", None)  # pydantic gives the parsed form, not the one that users write
    schema["$defs"]["Checker"]["required"].remove("goal")  # a metric sets it
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def schema_text() -> str:
    return json.dumps(json_schema(), indent=1) + "\n"


def reference() -> str:
    places: dict[type[Section], list[str]] = {}
    for key, section in sections():
        places.setdefault(section, []).append(f"`{'.'.join(key)}`" if key else "Top level")
    schema = json_schema()
    lines = ["## Placeholders by step", "", "| Step | May use |", "|---|---|"]
    lines += [f"| `{step}` | {' '.join(f'`{{{n}}}`' for n in names)} |" for step, names in OFFERED.items()]
    lines += ["", "## Keys"]
    for section, names in places.items():
        described = schema["$defs"].get(section.__name__, schema)["properties"]
        extends_step = Step in section.__bases__
        lines += ["", f"### {'Every step' if section is Step else ', '.join(names)}", ""]
        lines += ["Takes the keys of [every step](#every-step), and:", ""] * extends_step
        lines += ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
        lines += [
            f"| `{name}` | {_value(described[name])} | {_default(field)} | {field.description} |"
            for name, field in section.model_fields.items()
            if not (extends_step and name in Step.model_fields)
        ]
    return "\n".join(lines) + "\n"


def _value(described: dict[str, Any]) -> str:
    if options := described.get("anyOf") or described.get("oneOf"):
        return " or ".join(_value(option) for option in options if option.get("type") != "null")
    if "enum" in described:
        return ", ".join(f"`{option}`" for option in described["enum"])
    if "$ref" in described:
        return "step" if described["$ref"].endswith("/Step") else "section"
    if isinstance(described["type"], list):
        return str(described["title"])
    bounds = [f"{sign} {described[name]:,}" for name, sign in _BOUNDS.items() if name in described]
    return ", ".join([_TYPES[described["type"]], *bounds])


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.default.value if isinstance(field.default, Amount) else field.default
    return f"`{str(default).lower()}`" if isinstance(default, str | int | float) else ""


def generated(docs: Path) -> dict[Path, str]:
    """What each generated file in the docs should hold."""
    page = docs / "policy.md"
    return {
        page: f"{page.read_text(encoding='utf-8').partition(_MARK)[0]}{_MARK}\n{reference()}",
        docs / "policy.schema.json": schema_text(),
    }


if __name__ == "__main__":
    for path, content in generated(Path(sys.argv[1])).items():
        path.write_text(content, encoding="utf-8")
