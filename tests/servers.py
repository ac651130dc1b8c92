"""A real PostgreSQL and a real MLflow server, on loopback, that a test can kill and start again.

with postgres() as database, mlflow_server(database.create("mlflow")) as server:
    ...  # tracking: {uri: server.uri}
    server.kill()
    server.start()
    assert_mirrored(server.uri, experiment, journal)
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg

USER, PASSWORD = "admin", "correct-horse-battery"
"""Of the database, and of a server that is started with a login."""
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
_LOGIN = f"""[mlflow]
default_permission = READ
database_uri = sqlite:///users.db
admin_username = {USER}
admin_password = {PASSWORD}
auth_cache_ttl_seconds = 600
"""


class Postgres:
    def __init__(self, folder, port):
        self.port = port
        self._folder = folder
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        # It refuses to run as root.
        self._options = {"user": None if os.getuid() else "nobody", "cwd": folder}
        if self._options["user"]:
            shutil.chown(folder, "nobody")
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        settings = ["-U", USER, "--auth=password", "--pwfile=password", "--no-sync", "--no-locale", "-EUTF8"]
        initdb = [self._programs / "initdb", "data", *settings]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self._options)

    def uri(self, name):
        return f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def create(self, name):
        """The URI of a new, empty database."""
        with psycopg.connect(self.uri("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.uri(name)

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-k", ""]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen([*command, "-p", str(self.port)], stderr=log, **self._options)
        while self._process.poll() is None:
            with suppress(psycopg.OperationalError), psycopg.connect(self.uri("postgres")):
                return
            time.sleep(0.02)
        raise RuntimeError((self._folder / "log").read_text())

    def kill(self):
        """With no checkpoint, so that the next start has to recover."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()


class Server:
    """What `mlflow server` runs. Each start is a fork of one process, which has paid for the imports."""

    def __init__(self, forker, port):
        self.uri = f"http://127.0.0.1:{port}"
        self._forker = forker

    def start(self, *, login=False, fatal=None):
        """It dies after applying the first request whose path ends in `fatal`, before it answers."""
        self.kill()
        print(json.dumps({"login": login, "fatal": fatal}), file=self._forker.stdin, flush=True)
        assert self._forker.stdout.readline() == "listening\n"

    def kill(self):
        print("null", file=self._forker.stdin, flush=True)
        assert self._forker.stdout.readline() == "dead\n"


@contextmanager
def postgres():
    with tempfile.TemporaryDirectory() as folder, _free_port() as port:
        database = Postgres(Path(folder), port)
        database.start()
        try:
            yield database
        finally:
            database.kill()


@contextmanager
def mlflow_server(store):
    """It keeps runs at the URI `store`, and serves artifacts from a folder that no client knows of."""
    with tempfile.TemporaryDirectory() as folder, _free_port() as port:
        Path(folder, "login.ini").write_text(_LOGIN)
        settings = QUIET | {
            "_MLFLOW_SERVER_FILE_STORE": store,
            "_MLFLOW_SERVER_ARTIFACT_ROOT": "mlflow-artifacts:/",
            "_MLFLOW_SERVER_ARTIFACT_DESTINATION": f"{folder}/artifacts",
            "_MLFLOW_SERVER_SERVE_ARTIFACTS": "true",
            "_MLFLOW_SGI_NAME": "uvicorn",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "MLFLOW_AUTH_CONFIG_PATH": "login.ini",
            "MLFLOW_FLASK_SERVER_SECRET_KEY": PASSWORD * 2,
            "OMP_NUM_THREADS": "1",
        }
        command = [sys.executable, "-P", "-Wignore", __file__, str(port)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=folder, env=os.environ | settings, **pipes) as forker:
            server = Server(forker, port)
            server.start()
            yield server


def assert_mirrored(uri, experiment, journal):
    """MLflow holds the journal's decisions and champions: each once, whole, and nothing else."""
    os.environ.update(QUIET)
    from mlflow import MlflowClient

    client = MlflowClient(uri, uri)
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id], max_results=50_000)
    decisions = {decision.id: decision for decision in journal.decisions()}
    assert Counter(run.data.tags.get("proposal") for run in runs) == Counter(["0", *decisions])
    runs = {run.data.tags["proposal"]: run for run in runs}
    events = list(journal.events())
    decided = Counter(int(event.data["id"]) for event in events if event.kind == "decided")
    for id, decision in decisions.items():
        info, data = runs[id].info, runs[id].data
        assert info.status == ("FAILED" if decision.outcome == "invalid" else "FINISHED"), id
        assert data.tags["outcome"] == decision.outcome, id
        assert {"decision.json", "change.diff"} <= {file.path for file in client.list_artifacts(info.run_id)}
        assert 1 <= len(client.get_metric_history(info.run_id, "alpha_left")) <= decided[int(id)], id
    assert runs["0"].info.status == "FINISHED"
    curve = client.get_metric_history(runs["0"].info.run_id, "campaign.alpha_left")
    assert Counter(point.step for point in curve) == decided
    champions = [event.data["id"] for event in events if event.kind == "champion"]
    versions = client.search_model_versions(f"name = '{experiment}'")
    assert Counter((each.tags["proposal"], each.run_id) for each in versions) == {
        (id, runs[id].info.run_id): 1 for id in champions
    }
    assert client.get_model_version_by_alias(experiment, "champion").tags["proposal"] == champions[-1]


@contextmanager
def _free_port():
    """Held without listening, so that nobody else takes it while its server is down."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def _serve(port, login, fatal):
    import uvicorn
    from mlflow.server.fastapi_app import app

    if login:
        from mlflow.server.auth import create_app

        app = create_app()

    async def mortal(scope, receive, send):
        await app(
            scope, receive, (lambda _: os._exit(1)) if fatal and scope["path"].endswith(fatal) else send
        )

    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print("listening", flush=True)
    uvicorn.Server(uvicorn.Config(mortal, lifespan="off", log_level="error")).run([listener])


def _fork_servers(port):
    """Each line of input starts a server or kills it. So does the end of input, if the test itself dies."""
    from governor.record.mirror.loading import loading_mlflow

    with loading_mlflow():
        import mlflow.server.fastapi_app
    mlflow.server.handlers._get_tracking_store().engine.dispose()
    mlflow.server.handlers._get_model_registry_store().engine.dispose()
    with ExitStack() as running:
        for options in map(json.loads, sys.stdin):
            if not options:
                running.close()
                print("dead", flush=True)
            elif child := os.fork():
                running.callback(os.waitpid, child, 0)
                running.callback(os.kill, child, signal.SIGKILL)
            else:
                running.pop_all()
                _serve(port, **options)
                return


if __name__ == "__main__":
    _fork_servers(int(sys.argv[1]))
    os._exit(0)
