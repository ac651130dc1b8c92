"""docs/deploy.md against the files. Its commands need an engine, a cluster or root, so few can be run."""

import re
import subprocess

from tests.deploy.test_files import DEPLOY, DOCKERFILE, JOB, ROOT, UNIT, parse, read
from tests.docs.pages import blocks


def test_the_image_is_built_under_the_name_that_the_pods_use():
    (block,) = blocks("deploy.md#the-image")
    words = block.commands[0].words
    options = dict(zip(words[2:-1:2], words[3:-1:2], strict=True))
    assert ROOT / options["-f"] == DEPLOY / "Dockerfile"
    assert f"ARG {options['--build-arg'].partition('=')[0]}=" in DOCKERFILE
    assert options["-t"] == JOB["spec"]["submitterPodTemplate"]["spec"]["containers"][0]["image"]


def test_the_compose_lines_draw_every_secret_once_and_keep_it_private(tmp_path):
    (block,) = blocks("deploy.md#compose")
    (tmp_path / "deploy").mkdir()
    shell = ["bash", "-ec", f'docker() {{ echo "$*"; }}\n{block.text}']
    printed = subprocess.check_output(shell, cwd=tmp_path, text=True)
    assert parse(printed.partition("compose exec head ")[2])["policy"].name == "policy.yaml"
    written = (file := tmp_path / "deploy/.env").read_text()
    settings = dict(line.split("=", 1) for line in written.splitlines())
    assert settings.keys() == set(re.findall(r"\$\{(\w+):\?", (DEPLOY / "compose.yaml").read_text()))
    assert len({value for value in settings.values() if re.fullmatch("[0-9a-f]{64}", value)}) == 4
    assert file.stat().st_mode & 0o777 == 0o600
    subprocess.run(shell, cwd=tmp_path, capture_output=True)
    assert file.read_text() == written


def test_the_kubectl_lines_apply_every_file_and_put_the_project_where_the_job_looks():
    (block,) = blocks("deploy.md#kuberay")
    assert set(re.findall(r"-f (\S+)", block.text)) == {path.name for path in DEPLOY.glob("kubernetes/*")}
    pod = read("kubernetes/review.yaml")["metadata"]["name"]
    assert f" {pod}:{parse(JOB['spec']['entrypoint'])['policy'].parent}\n" in block.text


def test_the_set_up_lines_make_what_the_unit_and_the_key_name():
    (block,) = blocks("deploy.md#systemd")
    (key,) = blocks("deploy.md#gating-a-pull-request")
    user, begin = block.commands[0].words, block.commands[3].words
    assert UNIT["User"] == user[-1]
    assert UNIT["Environment"] == f"HOME={user[user.index('--home-dir') + 1]}"
    assert UNIT["ExecStart"].replace("%i", "NAME").split() == [begin[3], "watch", begin[5]]
    assert key.text.startswith(f'restrict,command="{begin[3].removesuffix("governor")}python ')
