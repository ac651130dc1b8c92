"""The workflow's own shell step, against real repositories. Only the hop between the machines is left out."""

import json
import os
import random
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from benchmarks.rig.project import GOVERNOR, new_home
from governor import Campaign
from governor.errors import GovernorError
from governor.policies.loader import load_policy

GITHUB = Path(__file__).parents[2] / "deploy/github"
WORKFLOW = YAML(typ="safe").load(GITHUB / "workflow.yml")
[STEP] = WORKFLOW["jobs"]["governor"]["steps"]

POLICY = """
name: skill
editable: {objective: [predict.py, extras]}
predict: {command: "python -S predict.py {predictions}"}
checkers:
  solved:
    independence: holdout
    data: holdout.csv
    hide: [difficulty]
    score: {command: "python -S ../scoring/score.py {items} {predictions} {scores}", files: [../scoring]}
    goal: maximize
governor: {judge: solved}
tracking: {enabled: false}
"""
SCORE = """
import json, sys
items, predictions, scores = sys.argv[1:]
skill = float(open(predictions).read())
with open(scores, "w") as file:
    for row in map(json.loads, open(items)):
        print(json.dumps({"id": row["id"], "score": int(row["difficulty"] < skill)}), file=file)
"""


def predicts(skill):
    return {"model/predict.py": f"import sys\nopen(sys.argv[1], 'w').write('{skill}')\n"}


def git(folder, *words):
    settings = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *settings, *words], cwd=folder, text=True).strip()


class Repository:
    """`origin` stands for GitHub's copy, and `clone` is the one on the governor's machine."""

    def __init__(self, root):
        self.root, self.origin, self.clone = root, root / "origin", root / "clone"
        self.home, self.policy = new_home(root / "home"), self.clone / "model/policy.yaml"
        git(root, "init", "-q", "-b", "main", "origin")
        self.commit(predicts(0.3) | {"model/policy.yaml": POLICY, "scoring/score.py": SCORE})
        git(root, "clone", "-q", "origin", "clone")
        rng = random.Random(0)
        rows = "".join(f"{number},{rng.random():.6f}\n" for number in range(1200))
        self.policy.with_name("holdout.csv").write_text(f"id,difficulty\n{rows}")
        (root / "bin").mkdir()
        command = shlex.join([sys.executable, str(GITHUB / "gate.py"), str(self.policy)])
        (root / "bin/ssh").write_text(f"#!/bin/sh\nunset SSH_KEY TOKEN\nexec {command}\n")
        (root / "bin/ssh").chmod(0o755)
        begun = subprocess.run([GOVERNOR, "submit", self.policy], env=self.variables(), capture_output=True)
        assert begun.returncode == 11, begun.stderr

    def variables(self):
        path = f"{self.root / 'bin'}{os.pathsep}{os.environ['PATH']}"
        return os.environ | {"GOVERNOR_HOME": str(self.home), "PATH": path, "OMP_NUM_THREADS": "1"}

    def commit(self, files):
        for name, content in files.items():
            (path := self.origin / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.symlink_to(content) if isinstance(content, Path) else path.write_text(content)
        git(self.origin, "add", "-A")
        git(self.origin, "commit", "-q", "-m", "A change")
        return git(self.origin, "rev-parse", "HEAD")

    def branch(self, files):
        git(self.origin, "checkout", "-q", "--detach", "main")
        return self.commit(files)

    def check(self, commit, title="Try this", ref="idea", fork=False, **variables):
        """Whether the job passes, and its log."""
        head = {"sha": commit, "ref": ref, "repo": {"id": 1 + fork}}
        event = {"number": 7, "pull_request": {"title": title, "head": head, "base": {"repo": {"id": 1}}}}
        (self.root / "event.json").write_text(json.dumps(event))
        given = {"GITHUB_EVENT_PATH": str(self.root / "event.json"), "RUNNER_TEMP": str(self.root)}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEP["run"]],
            env=self.variables() | dict.fromkeys(STEP["env"], "set") | given | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode == 0, done.stdout

    def fails(self, commit, **options):
        passed, log = self.check(commit, **options)
        assert not passed, log
        assert "Traceback" not in log
        return log

    def campaign(self):
        return Campaign.open(self.policy, home=self.home)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("github"))


def test_only_the_default_branch_and_no_text_of_the_pull_request_reaches_the_shell():
    assert list(WORKFLOW["on"]) == ["pull_request_target"]
    assert "${{" not in STEP["run"]
    assert "if" not in WORKFLOW["jobs"]["governor"] | STEP


def test_a_gain_passes_for_as_long_as_it_is_the_champion(repository):
    small = repository.branch(predicts(0.315) | {"model/extras/unmerged.txt": "of another pull request"})
    assert "kept" in repository.fails(small)

    title, ref = f"\"; $(touch {repository.root}/run) `id` '\n::error::x", "--upload-pack=$(id)"
    good = repository.branch(predicts(0.6) | {"README.md": "Better."})
    passed, log = repository.check(good, title, ref)
    assert passed, log
    assert not (repository.root / "run").exists()
    assert git(repository.clone, "status", "--short", "--untracked-files=no") == ""
    with repository.campaign() as campaign:
        decision = campaign.journal.entry(campaign.state.champion.id)
        assert (decision.outcome, decision.proposer) == ("accepted", "pull request 7")
        assert decision.rationale == f"{title}\n\n{ref} at {good}"
        assert list(campaign.champion.files) == ["predict.py"]
        before = campaign.status()
        assert repository.check(good)[0]
        assert campaign.status() == before

    assert "discarded" in repository.fails(repository.branch(predicts(0.1)))
    assert repository.check(repository.branch(predicts(0.9)))[0]
    assert "not those of a certified champion" in repository.fails(good)


def test_its_code_reads_neither_holdout_nor_home_and_cannot_command_the_runner(repository):
    paths = [str(repository.policy.with_name("holdout.csv")), str(repository.home / "secret")]
    code = f"""
found = []
for path in {[*paths, str(repository.policy)]}:
    try:
        found.append(bool(open(path).read()))
    except OSError:
        found.append(False)
raise SystemExit(f"##[error] {{found}}")
"""
    first, *_, last = repository.fails(repository.branch({"model/predict.py": code})).splitlines()
    assert first.startswith("::stop-commands::")
    assert "invalid" in last
    assert "##[error] [False, False, True]" in last


@pytest.mark.parametrize(
    "name",
    ["model/policy.yaml", "model/policy.yaml.home", "scoring/score.py", ".github/workflows/governor.yml"],
)
def test_a_change_to_what_judges_it_fails_before_anything_runs(repository, name):
    with repository.campaign() as campaign:
        before = campaign.status()
        assert f"{name} is not editable" in repository.fails(
            repository.branch(predicts(1) | {name: "# mine"})
        )
        assert campaign.status() == before


def test_a_submodule_that_holds_something_pinned_cannot_be_moved(repository):
    (repository.clone / "vendor").mkdir()
    (repository.clone / "vendor/answers.txt").touch()
    (path := repository.policy.with_name("other.yaml")).write_text(
        POLICY.replace("[../scoring]", "[../vendor/*]")
    )
    git(repository.clone, "read-tree", "@{upstream}")
    git(repository.clone, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    moved = git(repository.clone, "write-tree")
    git(repository.clone, "read-tree", "HEAD")
    policy = load_policy(path)
    path.unlink()
    with pytest.raises(GovernorError, match="vendor is not editable"):
        runpy.run_path(GITHUB / "gate.py")["edits_project"](policy, moved)


def test_a_link_to_the_holdout_is_refused(repository):
    assert "ordinary file" in repository.fails(repository.branch({"model/predict.py": Path("holdout.csv")}))


def test_a_change_elsewhere_passes_once_it_is_up_to_date(repository):
    commit = repository.branch({"README.md": "Words."})
    assert repository.check(commit)[0]
    git(repository.origin, "branch", "-f", "main", repository.branch({"NEWS.md": "Merged meanwhile."}))
    assert "behind its base" in repository.fails(commit)


def test_no_check_gets_a_fresh_alpha(repository, tmp_path):
    commit, marker = repository.branch(predicts(1)), repository.policy.with_name("policy.yaml.home")
    assert "kept in another home" in repository.fails(commit, GOVERNOR_HOME=str(tmp_path / "fresh"))
    away = marker.rename(tmp_path / "marker")
    try:
        assert "is missing" in repository.fails(commit, GOVERNOR_HOME=str(tmp_path / "fresh"))
    finally:
        away.rename(marker)
    assert not (tmp_path / "fresh").exists()


def test_nothing_runs_without_a_sandbox(repository):
    repository.policy.write_text(f"{POLICY}isolation: none\n")
    try:
        assert "could read the holdout" in repository.fails(repository.branch(predicts(1)))
    finally:
        repository.policy.write_text(POLICY)


def test_a_fork_a_missing_key_and_a_bad_request_fail(repository):
    commit = repository.branch({"README.md": "More words."})
    assert "fork" in repository.fails(commit, fork=True)
    assert "set GOVERNOR_SSH_KEY" in repository.fails(commit, SSH_KEY="")
    assert "The input must be" in repository.fails("--all")
