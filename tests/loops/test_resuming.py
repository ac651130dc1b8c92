from governor.loops.proposer import Suggestion
from governor.loops.run import run
from governor.record import journal


def test_a_resumed_proposer_hears_each_decision_once_and_in_order_across_pages(open_gate, monkeypatch):
    monkeypatch.setattr(journal, "_PAGE", 3)

    class Listener:
        def __init__(self):
            heard.clear()

        def ask(self, brief):
            return Suggestion(values={"weight": 10 + brief.number})

        def tell(self, decision):
            heard.append(decision)

    heard = []
    for proposals in (7, 8):
        loops = {"objective": {"proposals": proposals, "space": {"weight": {"low": 0, "high": 30}}}}
        with open_gate(loops=loops, governor={"promote": "manual"}) as gate:
            run(gate, objective=Listener)
            assert heard == gate.journal.decisions()
    assert [each.candidate.objective["weight"] for each in heard] == list(range(10, 18))
