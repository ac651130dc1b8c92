from pathlib import Path

import numpy as np

from governor.checkers.trail import Trail
from governor.finding import Finding
from governor.policies.schema import Supervise
from governor.record.pages.findings import of_campaign
from governor.record.pages.history import History
from governor.runner.checkpoints import Report


def test_the_campaign_lists_the_latest_alarms_among_many_findings(new_record):
    record = new_record()
    with record.journal.transaction():
        for id in range(1, 601):
            name = "none" if id % 20 else "system_moved"
            finding = Finding(name=name, about="training", id=str(id), summary="", false_alarms=0.01)
            record.journal.append("finding", **finding.model_dump())
    history = History(record.home, "trial")
    _, table = of_campaign(history)
    assert [int(row[1].id) for row in table.rows] == list(range(420, 601, 20))
    assert [event.data["name"] for event in history.events("finding", "alarm", id="600")] == ["system_moved"]


def test_findings_are_curves_tags_and_charts_in_mlflow(record):
    trail, luck = Trail(Supervise(proxy="maximize"), np.ones(50)), np.random.default_rng(0).normal(size=50)
    for step in range(10):
        trail.add(Report(checkpoint="c", step=10 * step, proxy=step, kl=step**2), luck + step * (8 - step))
    run = trail.finding("cost", 1).model_copy(update={"id": record.decide().id})
    looks = [
        Finding(
            name=name,
            about="world",
            summary=f"Look {n}.",
            false_alarms=0.01,
            figures={"look": n, "score": 5 - n},
        )
        for n, name in enumerate(("none", "world_moved"), 1)
    ]
    for finding in (run, *looks):
        record.journal.append("finding", **finding.model_dump())
    record.flush()
    runs = record.runs()

    def curve(id, name):
        return sorted(
            (each.step, each.value) for each in record.client.get_metric_history(runs[id].info.run_id, name)
        )

    assert curve("1", "training.proxy") == [(10 * step, step) for step in range(10)]
    assert len(curve("1", "training.task")) == len(curve("1", "training.gao_fit")) == 10
    assert curve("0", "world.score") == [(1, 4), (2, 3)]
    for id, name, chart in (("1", "system_moved", "training"), ("0", "world_moved", "watch")):
        assert runs[id].data.tags[f"finding.{name}"] == "true"
        assert name in runs[id].data.tags["mlflow.note.content"]
        assert "<svg" in Path(runs[id].info.artifact_uri.removeprefix("file://"), f"{chart}.svg").read_text()
