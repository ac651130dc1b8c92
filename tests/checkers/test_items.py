import pytest

from governor.checkers.items import read_rows
from governor.errors import PolicyError
from tests.runner.kit import kit

__all__ = ["kit"]


@pytest.mark.parametrize("key", ["id", "group", "hide", "by"])
def test_a_missing_column_is_reported_on_the_line_that_names_it(kit, key):
    if key == "by":
        kit.keys["governor"]["guardrails"] = [{"max_drop": 1, "by": "absent"}]
    else:
        kit.checker[key] = "absent"
    policy = kit.policy()
    line = next(n for n, text in enumerate(policy.path.read_text().splitlines(), 1) if "absent" in text)
    with pytest.raises(PolicyError, match=rf"policy\.yaml:{line}: \S+\.{key}: .*no column 'absent'"):
        read_rows(policy, "judge", lambda path: True)


def test_a_wide_table_s_last_columns_are_named_too(kit):
    names = ["id", *(f"pixel{n}" for n in range(64)), "target"]
    kit.write(
        "holdout.csv", ",".join(names) + "\n" + "".join(",".join([str(n)] * 66) + "\n" for n in range(3))
    )
    with pytest.raises(PolicyError, match=r"no column 'y'.* and 51 more, then .*'target'"):
        read_rows(kit.policy(), "judge", lambda path: True)
