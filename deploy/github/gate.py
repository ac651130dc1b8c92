"""Gate one pull request, on the governor's machine. SSH runs it as a key's only command.

    python gate.py POLICY

Its input is a line with the job's token, then GitHub's event. The token ends with the job, whereas a
credential kept on this machine could be read by a step.

The policy lies in a clone of the repository. A commit is read from git's objects and never checked out.
It passes if it leaves the project alone, or if its editable files are the certified champion's.
"""

import base64
import os
import subprocess
import sys
from pathlib import Path

from pydantic import AliasPath, BaseModel, Field, ValidationError

from governor.cli.text import decision_line
from governor.errors import GovernorError
from governor.gate.campaign import Campaign
from governor.policies.schema import Policy
from governor.runner.edits import LARGEST_EDIT
from governor.runner.paths import checker_data, checker_files, is_editable, locate, training_data
from governor.runner.pinned import pinned_code
from governor.runner.store import hash_bytes
from governor.text import plain

LARGEST_REQUEST = 1 << 20
ADVICE = {
    "kept": "Push a further gain, or have a maintainer run `governor promote`, and run this check again.",
    "pending": "Run this check again after `governor approve`.",
    "accepted": "These files are not those of a certified champion now; see `governor status`.",
}


class Request(BaseModel):
    number: int
    title: str = Field(validation_alias=AliasPath("pull_request", "title"))
    branch: str = Field(validation_alias=AliasPath("pull_request", "head", "ref"))
    commit: str = Field(validation_alias=AliasPath("pull_request", "head", "sha"), pattern=r"^[0-9a-f]{40}$")
    source: int = Field(validation_alias=AliasPath("pull_request", "head", "repo", "id"))
    target: int = Field(validation_alias=AliasPath("pull_request", "base", "repo", "id"))


def git(folder: Path, *words: str, **variables: str) -> bytes:
    done = subprocess.run(["git", *words], cwd=folder, env=os.environ | variables, capture_output=True)
    if done.returncode:
        raise GovernorError(f"git failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def entries(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]


def fetch(folder: Path, commit: str, token: str) -> None:
    login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    variables = {"LOGIN": f"Authorization: Basic {login}", "GIT_TERMINAL_PROMPT": "0"}
    options = ["fetch", "--no-tags", "--no-recurse-submodules", "origin"]
    for wanted in ([], [commit]):
        git(folder, "--config-env=http.extraHeader=LOGIN", *options, *wanted, **variables)
    if git(folder, "rev-list", "--max-count=1", f"{commit}..@{{upstream}}"):
        raise GovernorError("The branch is behind its base, so a merge would differ from it. Update it.")


def edits_project(policy: Policy, commit: str) -> bool:
    """Whether the commit changes an editable file. It may change nothing else that the verdict rests on."""
    folder = policy.folder.resolve()
    root = Path(os.fsdecode(git(folder, "rev-parse", "--show-toplevel")).removesuffix("\n"))
    listing = git(root, "diff-tree", "-r", "-z", "--name-only", "@{upstream}", commit)
    pinned = [locate(policy, name) for name in pinned_code(policy)]
    pinned += [*checker_data(policy), *checker_files(policy), *training_data(policy)]
    guarded = [root / ".github", folder, *pinned]
    changed = [root / name for name in entries(listing)]
    above = {parent for path in guarded for parent in path.parents}  # as a submodule or a link is
    changed = [path for path in changed if path in above or any(map(path.is_relative_to, guarded))]
    for path in changed:
        if not (folder in path.parents and is_editable(policy, str(path.relative_to(folder)))):
            raise GovernorError(
                f"{path.relative_to(root)} is not editable. Take that change out, or have a maintainer "
                "merge it past this check and run `governor adopt`."
            )
    return bool(changed)


def editable_files(policy: Policy, commit: str) -> dict[str, bytes]:
    files = {}
    for entry in entries(git(policy.folder, "ls-tree", "-r", "-z", "--long", commit)):
        mode, _, blob, size = entry.partition("\t")[0].split()
        if is_editable(policy, name := entry.partition("\t")[2]):
            if not mode.startswith("100") or int(size) > LARGEST_EDIT:
                raise GovernorError(f"{name} must be an ordinary file of at most {LARGEST_EDIT >> 20} MiB.")
            files[name] = git(policy.folder, "cat-file", "blob", blob)
    return files


def is_champion(campaign: Campaign, files: dict[str, bytes]) -> bool:
    """The outcome alone would not do: a repeated candidate gets its old one, whatever has happened since."""
    champion = campaign.state.champion
    return champion.certified and champion.candidate.files == {n: hash_bytes(b) for n, b in files.items()}


def judge(path: Path, token: str, request: Request) -> tuple[bool, str]:
    if request.source != request.target:
        raise GovernorError("Code from a fork is not run. A maintainer can push it to a branch here.")
    if not Path(f"{path}.home").exists():
        raise GovernorError(
            f"{path}.home is missing. Begin the campaign by hand: a check gets no fresh alpha."
        )
    with Campaign.open(path) as campaign, campaign.home.lock("pull-request"):
        if campaign.policy.isolation == "none":
            raise GovernorError(
                "Under `isolation: none` a pull request could read the holdout. Remove that line."
            )
        fetch(campaign.policy.folder, request.commit, token)
        if not edits_project(campaign.policy, request.commit):
            return True, "It changes nothing in the project."
        files = editable_files(campaign.policy, request.commit)
        if is_champion(campaign, files):
            return True, f"These files are the champion's, #{campaign.state.champion.id}."

        from governor.gate.governor import Governor  # slow to import

        with Governor.open(path) as gate:
            decision = gate.submit(
                files=dict.fromkeys(gate.lead.files) | files,
                proposer=f"pull request {request.number}",
                rationale=f"{request.title}\n\n{request.branch} at {request.commit}",
            )
        if is_champion(campaign, files):
            return True, decision_line(decision)
        return False, f"{decision_line(decision)} {ADVICE.get(decision.outcome, '')}"


if __name__ == "__main__":
    token, _, event = sys.stdin.buffer.read(LARGEST_REQUEST).decode(errors="replace").partition("\n")
    try:
        passed, reason = judge(Path(sys.argv[1]), token, Request.model_validate_json(event))
    except ValidationError:
        passed, reason = False, "The input must be a token's line and a pull request's event, within 1 MiB."
    except (GovernorError, OSError) as error:
        passed, reason = False, str(error)
    print(plain(f"{'Passed' if passed else 'Failed'}: {reason}".strip()))
    sys.exit(0 if passed else 1)
