import pytest

from governor.errors import PolicyError
from governor.loops.resources import needs, require_room
from governor.policies.loader import load_policy

ONE = [{"CPU": 8, "GPU": 2}]
SPLIT = [{"CPU": 3}, {"CPU": 3, "GPU": 1}, {"CPU": 1, "licence": 1}]


def asking(project, resources):
    return load_policy(project.write(train={"parallel": 9, "resources": resources}))


@pytest.mark.parametrize(
    ("nodes", "resources", "slots"),
    [
        (ONE, {}, 9),
        (ONE, {"cpu": 2}, 4),
        (ONE, {"gpu": 0.4}, 4),
        (ONE, {"cpu": 8, "gpu": 1}, 1),
        (SPLIT, {"cpu": 2}, 2),
        (SPLIT, {"cpu": 1, "licence": 0.5}, 1),
    ],
)
def test_resources_bound_the_runs_at_a_time(project, nodes, resources, slots):
    assert require_room(asking(project, resources), nodes, "it") == slots


@pytest.mark.parametrize(
    ("nodes", "resources", "words"),
    [
        (ONE, {"gpu": 3}, "needs 3, but it has 2"),
        (ONE, {"cpu": 1.5}, "whole number"),
        (SPLIT, {"cpu": 4}, "needs 4, but it has 3"),
        (SPLIT, {"gpu": 1, "licence": 1}, "none has them all"),
    ],
)
def test_a_run_that_fits_on_no_node_is_a_policy_error(project, nodes, resources, words):
    with pytest.raises(PolicyError, match=rf"train\.resources.*{words}"):
        require_room(asking(project, resources), nodes, "it")


def test_the_policy_outranks_the_default_cpu(project):
    assert needs(asking(project, {"gpu": 1}), cpu=1) == {"CPU": 1, "GPU": 1}
    assert needs(asking(project, {"cpu": 0}), cpu=1) == {}
