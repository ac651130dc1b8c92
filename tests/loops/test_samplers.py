from contextlib import nullcontext
from functools import partial
from statistics import median
from types import SimpleNamespace

import pytest

from governor import Governor
from governor.candidate import Candidate
from governor.errors import GovernorError
from governor.loops.conformance import SPACE, check_proposer
from governor.loops.proposer import Brief, Suggestion
from governor.loops.run import run
from governor.loops.samplers import Sampler
from governor.policies.schema import Dimension
from tests.docs.pages import blocks


def dimensions(space):
    return {name: Dimension(**each) for name, each in space.items()}


@pytest.mark.parametrize("name", ["tpe", "random", "qmc"])
def test_the_samplers_conform_and_are_quiet(name, capfd, recwarn):
    check_proposer(partial(Sampler, name, "objective", dimensions(SPACE)))
    assert capfd.readouterr() == ("", "")
    assert not recwarn


@pytest.mark.parametrize("name", ["tpe", "random", "qmc"])
def test_a_finite_space_is_searched_once_and_without_the_lead(name):
    space = dimensions(
        {
            "rate": {"low": 0.1, "high": 0.35, "step": 0.1},
            "depth": {"low": 2, "high": 3, "integer": True},
            "layers": {"choices": [[8], [8, 8], None]},
        }
    )
    lead = Candidate(objective={"rate": 0.3, "depth": 2.0, "layers": None})
    sampler = Sampler(name, "objective", space)
    briefs = (
        Brief(loop="objective", lead=lead, space=space, number=n, proposals=30, seed=0) for n in range(18)
    )
    *found, last = map(sampler.ask, briefs)
    assert last is None
    points = {repr(list(each.values.values())) for each in found}
    grid = {repr([r, d, layers]) for r in (0.1, 0.2, 0.3) for d in (2, 3) for layers in ([8], [8, 8], None)}
    assert points == grid - {"[0.3, 2, None]"}


def test_tpe_learns_where_the_gain_lies(open_gate):
    misses = {}
    for name in ("tpe", "qmc"):
        loops = {
            "objective": {"proposals": 30, "proposer": name, "space": {"weight": {"low": 0, "high": 30}}}
        }
        with open_gate(name, loops=loops, governor={"promote": "manual"}) as gate:
            run(gate)
            misses[name] = median(
                abs(each.candidate.objective["weight"] - 3) for each in gate.journal.decisions(15)
            )
    assert misses["tpe"] < misses["qmc"] / 2


def test_tpe_is_shown_a_bounded_history_and_imitates_a_tenth_of_the_whole(monkeypatch):
    space, draws = dimensions({"x": {"low": 0, "high": 1000}}), []
    sampler, lead = Sampler("tpe", "objective", space), Candidate(objective={"x": 0})
    for x in range(1, 151):
        evidence = SimpleNamespace(over_start=-x)
        sampler.tell(SimpleNamespace(candidate=Candidate(objective={"x": x}), base=lead, evidence=evidence))
    monkeypatch.setattr(sampler, "_draw", lambda *given: draws.append((given[0], [*given[1]])) or {"x": 500})
    sampler.ask(Brief(loop="objective", lead=lead, space=space, number=150, proposals=200, seed=0))
    [(tpe, trials)] = draws
    assert {trial.params["x"] for trial in trials} == {*range(1, 21), *range(91, 151)}
    assert tpe._gamma(80) == 15


def test_the_documented_plug_in_conforms_and_finds_the_gain(open_gate, monkeypatch):
    gate = open_gate(loops={"objective": {"proposals": 12, "space": {"weight": {"low": 0, "high": 6}}}})
    monkeypatch.setattr(Governor, "open", lambda policy: nullcontext(gate))
    (plug_in,) = blocks("loops.md#a-python-plug-in")
    with gate:
        plug_in.run()
        assert abs(gate.champion.objective["weight"] - 3) < 1


class Stepper:
    def ask(self, brief):
        return Suggestion(values={"depth": brief.number + 2})

    def tell(self, decision):
        pass


class Forgetful(Stepper):
    asked = 0

    def ask(self, brief):
        self.asked += 1
        return Suggestion(values={"depth": self.asked + 1})


class Stray(Stepper):
    def ask(self, brief):
        return Suggestion(values={"depth": 2.5})


class Meddler(Stepper):
    def ask(self, brief):
        brief.values["depth"] += 1
        return Suggestion(values=brief.values)


class Untyped(Stepper):
    def ask(self, brief):
        return {"depth": 2}


class Mute(Stepper):
    def ask(self, brief):
        return None


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        (Forgetful, "replays its first suggestions"),
        (Stray, "whole number from 1 to 64"),
        (Meddler, "changed the brief"),
        (Untyped, "must return a Suggestion"),
        (Mute, "suggests nothing"),
    ],
)
def test_the_conformance_check_names_a_plug_in_s_fault(kind, fault):
    check_proposer(Stepper)
    with pytest.raises(GovernorError, match=fault):
        check_proposer(kind)


def test_the_conformance_check_tells_a_plug_in_of_decisions_without_evidence():
    class Trusting(Stepper):
        def tell(self, decision):
            self.gain = decision.evidence.raw_gain

    with pytest.raises(AttributeError):
        check_proposer(Trusting)
