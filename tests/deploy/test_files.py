"""What the deployment files promise, read from the files. `.ci/deploy` gives each to its own tool."""

import configparser
import re
import runpy
import shlex
import socket
import subprocess
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from docker.utils.build import exclude_paths  # MLflow brings it
from ruamel.yaml import YAML

from governor.cli import main

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
[VARIABLES] = re.findall(r"^ENV (.+)", DOCKERFILE, re.MULTILINE)
IMAGE = dict(word.split("=") for word in shlex.split(VARIABLES))
_unit = configparser.ConfigParser(interpolation=None)
_unit.read(DEPLOY / "governor-watch@.service")
UNIT = _unit["Service"]


def read(name):
    return YAML(typ="safe").load(DEPLOY / name)


def parse(line):
    """The parameters of a `governor` command."""
    _, name, *words = shlex.split(line)
    return main.get_command(None, name).make_context(name, words).params


COMPOSE, JOB, NETWORK = map(read, ("compose.yaml", "kubernetes/rayjob.yaml", "kubernetes/network.yaml"))
SERVICES, CLUSTER = COMPOSE["services"], JOB["spec"]["rayClusterSpec"]


def test_the_image_is_given_the_package_and_nothing_private(tmp_path):
    listing = ["git", "ls-files", "checkers", "governor/*.*", "loops", "policies"]
    wanted = {*subprocess.check_output(listing, cwd=ROOT, text=True).split()}
    wanted |= {"deploy/ray", "examples/__init__.py", "pyproject.toml", "README.md"}
    private = [".git/config", "deploy/.env", "home/secret", "holdout.csv", "examples/flights/holdout.csv"]
    private += ["policies/mine.yaml.home", "checkers/data/holdout.parquet", "governor/.env", "mine/score.py"]
    for name in (*wanted, *private):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert {name for name in exclude_paths(str(tmp_path), rules) if (tmp_path / name).is_file()} == wanted


def test_the_image_asks_for_extras_that_exist_and_does_not_run_as_root():
    [extras] = re.findall(r"/src\[(.+?)\]", DOCKERFILE)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert set(extras.split(",")) <= project["optional-dependencies"].keys()
    assert re.findall(r"^(?:ARG USER_ID=|USER )(.+)", DOCKERFILE, re.MULTILINE) == ["1000", "$USER_ID"]


def test_the_image_keeps_this_ray_and_this_mlflow_from_calling_out(monkeypatch, tmp_path):
    from ray._common.usage import usage_lib

    for name, value in IMAGE.items():
        monkeypatch.setenv(name, value)
    assert not usage_lib.usage_stats_enabled()
    assert usage_lib._usage_stats_report_url().startswith("http://127.0.0.1:")
    assert (IMAGE["MLFLOW_DISABLE_TELEMETRY"], IMAGE["MLFLOW_MODEL_CATALOG_URI"]) == ("true", "")

    [(content, path)] = re.findall(r"echo '(.+)' >(\S+)", DOCKERFILE)
    reporter = Path(usage_lib.__file__).parents[2] / "dashboard/modules/usage_stats/usage_stats_head.py"
    assert f'"~/{Path(path).relative_to(IMAGE["HOME"])}"' in reporter.read_text()
    probes = []
    monkeypatch.setattr(usage_lib, "get_cloud_from_metadata_requests", lambda: probes.append("probe"))
    (tmp_path / "present").write_text(content)
    usage_lib.get_cluster_config_to_report(str(tmp_path / "present"))
    assert not probes
    usage_lib.get_cluster_config_to_report(str(tmp_path / "absent"))
    assert probes


@pytest.mark.filterwarnings("ignore::DeprecationWarning:ray")
def test_the_images_ray_finds_its_address_with_no_route_look_up(monkeypatch):
    from ray._private import ray_constants, services
    from ray.scripts import scripts

    assert IMAGE[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] == "0"
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", False)
    monkeypatch.setattr(services, "node_ip_address_from_perspective", None)
    monkeypatch.setattr(socket, "gethostbyname", {socket.gethostname(): "127.0.0.7"}.get)
    found = []
    monkeypatch.setattr(scripts, "main", lambda: found.append(services.get_node_ip_address()))
    runpy.run_path(str(DEPLOY / "ray"))
    assert found == ["127.0.0.7"]


def ray_options(service):
    from ray.scripts.scripts import start

    words = shlex.split(re.sub(r"\$\{\w+:-(\w+)\}", r"\1", SERVICES[service]["command"]))
    assert words[:2] == ["ray", "start"]
    return start.make_context("start", words[2:]).params


def test_in_compose_only_the_head_has_the_project_and_it_trains_nothing():
    home, project = SERVICES["head"]["volumes"]
    assert Path(IMAGE["GOVERNOR_HOME"]).is_relative_to(home.partition(":")[2])
    assert project["source"].startswith("${PROJECT:?")
    assert not {"volumes", "volumes_from", "configs"} & SERVICES["worker"].keys()
    assert list(SERVICES["worker"]["environment"]) == ["RAY_AUTH_TOKEN"]
    assert (ray_options("head")["num_cpus"], ray_options("worker")["num_cpus"]) == (0, 1)


def test_compose_opens_only_a_login_on_loopback():
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert published == {"mlflow": ["127.0.0.1:${MLFLOW_PORT:-5000}:5000"]}
    assert "--app-name basic-auth" in SERVICES["mlflow"]["command"]
    assert IMAGE["RAY_AUTH_MODE"] == "token"
    for name in SERVICES.keys() - {"mlflow"}:
        assert all(COMPOSE["networks"][network]["internal"] for network in SERVICES[name]["networks"])


@pytest.mark.parametrize("service", SERVICES)
def test_no_secret_has_a_default(service):
    variables = SERVICES[service]["environment"]
    secrets = [value for name, value in variables.items() if re.search("PASSWORD|TOKEN|SECRET", name)]
    assert secrets
    assert all(re.fullmatch(r"\$\{\w+:\?.+\}", value) for value in secrets)


def test_in_the_job_only_the_head_has_the_volume_and_it_trains_nothing():
    head = CLUSTER["headGroupSpec"]
    [mount] = head["template"]["spec"]["containers"][0]["volumeMounts"]
    assert Path(IMAGE["GOVERNOR_HOME"]).is_relative_to(mount["mountPath"])
    assert head["rayStartParams"]["num-cpus"] == "0"
    others = [
        JOB["spec"]["submitterPodTemplate"],
        *(each["template"] for each in CLUSTER["workerGroupSpecs"]),
    ]
    assert not any("volumes" in pod["spec"] for pod in others)
    for pod in (head["template"], *others):
        assert pod["metadata"]["labels"] == NETWORK["spec"]["podSelector"]["matchLabels"]
        assert pod["spec"]["securityContext"]["runAsNonRoot"]
    assert CLUSTER["authOptions"] == {"mode": "token"}
    assert CLUSTER["rayVersion"].split(".")[:2] == version("ray").split(".")[:2]


def test_the_network_policy_names_every_peer():
    rules = NETWORK["spec"]
    assert rules["policyTypes"] == ["Ingress", "Egress"]
    for peers in [rule["from"] for rule in rules["ingress"]] + [rule["to"] for rule in rules["egress"]]:
        assert peers
        assert all(selector.get("matchLabels") for peer in peers for selector in peer.values())


def test_the_unit_and_the_job_give_commands_that_exist():
    for line in (UNIT["ExecStart"], JOB["spec"]["entrypoint"]):
        assert parse(line)["policy"].name == "policy.yaml"
