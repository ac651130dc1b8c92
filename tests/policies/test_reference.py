import json
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from governor.errors import PolicyError
from governor.policies.loader import load_policy
from governor.policies.outline import sections
from governor.policies.reference import generated
from tests.docs.pages import ROOT, blocks


def test_the_generated_docs_are_current():
    for path, content in generated(ROOT / "docs").items():
        assert path.read_text() == content, "run: python -m governor.policies.reference docs"


def test_every_key_is_described():
    assert all(field.description for _, section in sections() for field in section.model_fields.values())


def test_the_pages_policy_loads_and_its_error_is_the_real_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (policy,) = (block.text for block in blocks("policy.md#the-policy-file"))
    (error,) = (block.text for block in blocks("policy.md#errors-and-limits"))
    Path("policy.yaml").write_text(policy)
    assert load_policy("policy.yaml").name == "churn"
    Path("policy.yaml").write_text(policy.replace("proposals", "n_trials"))
    with pytest.raises(PolicyError) as caught:
        load_policy("policy.yaml")
    assert str(caught.value) == error.strip()


def test_the_editors_schema_takes_shipped_policies_and_flags_a_typo():
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/policy.schema.json").read_text()))
    for path in (*ROOT.glob("policies/presets/*"), *ROOT.glob("examples/*/policy.yaml")):
        policy = YAML(typ="safe").load(path)
        validator.validate(policy)
        assert not validator.is_valid(policy | {"chekers": {}})
