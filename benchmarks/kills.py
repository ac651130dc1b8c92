"""Does a campaign that is killed again and again end exactly as one that is left alone? Linux only.

python -m benchmarks.kills [--kills 200] [--seed 0] [--jobs 1]

Each plan is first run in peace. That gives the record to compare with, and its milestones: each command's
start, each journal event and each note of a step. A kill falls at a random time after a random milestone.
"""

import argparse
import json
import os
import random
import resource
import signal
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from benchmarks.rig.command import wait_for
from benchmarks.rig.project import START, Project, settings

TRAINING_SECONDS = 0.15
OUTCOMES = (0, 10, 11, 12, 14)
"""The exit statuses that the plans' commands have."""


@dataclass(frozen=True)
class Plan:
    policy: dict
    commands: list
    kills: int
    """For each campaign."""


PLANS = {
    "submit": Plan(
        {"tracking": {"enabled": True}},
        [
            ["submit", *settings(skill=0.45)],
            ["submit", *settings(crash="guard")],
            ["submit", *settings(fitted=0.2)],
        ],
        kills=12,
    ),
    "promote": Plan(
        {
            "claim": "recipe",
            "rules": {"promote": "manual"},
            "start": {"objective": START | {"jitter": 0.002}, "structure": {"size": 0}},
        },
        [["submit", *settings(skill=0.5)], ["promote"], ["submit", *settings(fitted=0.3)], ["promote"]],
        kills=30,
    ),
    "run": Plan(
        {
            "tracking": {"enabled": True},
            "loops": {
                "objective": {
                    "proposals": 6,
                    "space": {"skill": {"low": 0.2, "high": 0.6}, "fitted": {"choices": [0, 0.2]}},
                },
                "structure": {
                    "proposals": 1,
                    "objective_proposals": 2,
                    "approval": False,
                    "space": {"size": {"choices": [0, 0.2]}},
                },
            },
        },
        [["run"]],
        kills=25,
    ),
}


@dataclass
class Campaign:
    """One plan, carried out in a project of its own."""

    plan: Plan
    project: Project
    begun: int = 0
    """Commands so far, not counting reruns."""
    times: list = field(default_factory=list)
    """When each milestone was passed, if nothing was killed."""
    blows: list = field(default_factory=list)
    """Each one's victim, and whether a stake was open."""
    cut_short: list = field(default_factory=list)
    """At each blow, the latest training if the home did not have its model yet."""
    spared: int = 0
    """No training is killed until more than this many have begun."""
    faults: list = field(default_factory=list)

    @classmethod
    def new(cls, plan, root):
        project = Project(root, seconds=TRAINING_SECONDS)
        project.write(**plan.policy)
        return cls(plan, project)

    def count(self, rows):
        with suppress(sqlite3.OperationalError):  # the journal is still to be made
            return self.project.query(f"SELECT count(*) FROM {rows}")[0][0]
        return 0

    def milestone(self):
        time.sleep(0.02)  # asking more often would take a core
        notes = set((self.project.desk / "log").read_text().splitlines())
        return self.begun + len(notes) + self.count("events")

    def in_peace(self):
        for words in self.plan.commands:
            self.begun += 1
            with self.project.start(*words) as command:
                while not command.ended():
                    self.times += [time.monotonic()] * (self.milestone() - len(self.times))
                self.review(command.wait(), OUTCOMES)
        self.times.append(time.monotonic())
        return self

    def under_fire(self, peaceful, kills, rng):
        gaps = dict(enumerate((after - before for before, after in pairwise(peaceful.times)), 1))
        points = [(at, rng.uniform(0, gaps[at])) for at in sorted(rng.sample(list(gaps), kills))]
        for words in self.plan.commands:
            self.begun += 1
            while self.attempt(words, points, rng) and not self.answered(words):
                pass
        self.compare(peaceful)
        return self

    def attempt(self, words, points, rng):
        """Run a command, striking at each point that it passes. Says whether a blow ended it."""
        with self.project.start(*words) as command:
            victim = None
            while points and victim not in ("driver", "Ctrl-C"):
                at, delay = points[0]
                wait_for(lambda at=at: command.ended() or self.milestone() >= at)
                with suppress(TimeoutError):
                    wait_for(command.ended, delay)
                if command.ended():
                    break
                points.pop(0)
                victim = self.strike(command, rng)
            # Python dies of the signal where it comes before the command has begun, or after it has ended.
            stopped = {"driver": [-signal.SIGKILL], "Ctrl-C": [130, -signal.SIGINT]}.get(victim, [])
            if command.wait().err.startswith("Fatal Python error: init_") and victim == "Ctrl-C":
                command.status = -signal.SIGINT  # the interpreter was still starting
            self.review(command, [*OUTCOMES, *stopped])
            return command.status in stopped

    def strike(self, command, rng):
        processes, stored, began = command.processes(), self.project.models(), self.project.log("began")
        victims = {"driver": [command.pid], "Ctrl-C": [-command.pid]}
        victims["actor"] = [
            pid for pid, line in processes.items() if line.startswith("ray::") and "Loop" in line
        ]
        # By design, a training that is killed a second time makes its proposal invalid.
        if len(began) > self.spared:
            victims["training"] = [pid for pid, line in processes.items() if "steps.py train" in line]
        odds = {"driver": 2, "Ctrl-C": 1, "actor": 4, "training": 9}
        kinds = [kind for kind, pids in victims.items() if pids]
        [victim] = rng.choices(kinds, [odds[kind] for kind in kinds])
        staked = bool(self.count("tests WHERE passed IS NULL"))
        with suppress(ProcessLookupError):
            os.kill(rng.choice(victims[victim]), signal.SIGINT if victim == "Ctrl-C" else signal.SIGKILL)
            self.blows.append((victim, staked))
        began = self.project.log("began")
        self.cut_short += [run for run in began[-1:] if run[0] not in stored]
        if victim == "training":
            self.spared = len(began) + 1  # its next try, even if it died before its first line
        return victim

    def answered(self, words):
        """Once decided, a promotion or a failed candidate would be a new proposal if it were run again."""
        if words[0] == "run" or self.count("proposals WHERE outcome IS NOT NULL") < self.begun:
            return False
        return words[0] == "promote" or self.project.decisions()[-1]["outcome"] == "invalid"

    def review(self, command, statuses):
        if command.status not in statuses:
            self.faults.append(f"exit status {command.status}: {command.err[-2000:]}")
        elif "Traceback" in command.err and command.status != -signal.SIGINT:
            self.faults.append(f"a traceback: {command.err[-2000:]}")
        self.faults += [f"left running: {line[:200]}" for line in command.left.values()]

    def record(self):
        events = json.dumps(self.project.events()).replace(str(self.project.root), "")
        return {
            "events": json.loads(events),
            "stakes": self.project.stakes(),
            "ledgers": self.project.query("SELECT * FROM ledgers"),
            "MLflow": self.project.mirrored() if "tracking" in self.plan.policy else [],
        }

    def repeats(self, peaceful):
        """Trainings that reached their last line more often than in peace."""
        ours, theirs = (Counter(map(json.dumps, each.project.log("trained"))) for each in (self, peaceful))
        return ours - theirs

    def compare(self, peaceful):
        for (name, ours), theirs in zip(self.record().items(), peaceful.record().values(), strict=True):
            if ours != theirs:
                pairs = zip([*ours, None], [*theirs, None], strict=False)
                self.faults.append(f"{name} differ: {next(pair for pair in pairs if pair[0] != pair[1])}")
        again = self.repeats(peaceful) - Counter(map(json.dumps, self.cut_short))
        self.faults += [f"trained again: {run}" for run in again]
        self.faults += [
            f"lost a model: {model}"
            for model in peaceful.project.models()
            if model not in self.project.models()
        ]


def trial(name, root, kills, seed):
    """Campaigns of one plan, until that many blows have landed."""
    plan, rng, campaigns = PLANS[name], random.Random(f"{name} {seed}"), []
    peaceful = Campaign.new(plan, root / name).in_peace()
    while (left := kills - sum(len(each.blows) for each in campaigns)) > 0:
        campaign = Campaign.new(plan, root / f"{name}-{len(campaigns)}")
        campaigns.append(campaign.under_fire(peaceful, min(left, plan.kills), rng))
        print(name, len(campaign.blows), "kills;", campaign.faults or "no fault", file=sys.stderr)
    blows = [blow for each in campaigns for blow in each.blows]
    return {
        "campaigns": len(campaigns),
        "verdicts": [bool(passed) for _, _, passed in peaceful.project.stakes()],
        "kills": Counter(victim for victim, _ in blows),
        "inside a sealed test": sum(staked for _, staked in blows),
        "trainings lost between their last line and the home": sum(
            each.repeats(peaceful).total() for each in campaigns
        ),
        "faults": [fault for each in (peaceful, *campaigns) for fault in each.faults],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="plans at a time")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the campaigns")
    options = parser.parse_args()
    shares = {"submit": options.kills // 5, "promote": options.kills * 2 // 5}
    shares["run"] = options.kills - sum(shares.values())
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        root = (options.keep or Path(folder)).resolve()
        trials = pool.map(lambda name: trial(name, root, shares[name], options.seed), shares)
        results = dict(zip(shares, trials, strict=True))
    usage = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    seconds = [round(each.ru_utime + each.ru_stime) for each in usage]
    print(json.dumps(results | {"CPU seconds of this script, and of the commands": seconds}, indent=1))
    sys.exit(any(result["faults"] for result in results.values()))


if __name__ == "__main__":
    main()
