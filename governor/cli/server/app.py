"""MLflow's web application in this one process, without its workers, gateway or assistant."""

import logging
import os
import socket
import warnings
from pathlib import Path

from flask import Flask
from mlflow import MlflowClient
from werkzeug.serving import BaseWSGIServer, make_server

from governor.cli.server.guard import guard
from governor.cli.server.login import password_file
from governor.cli.server.review import Review
from governor.record.home import Home
from governor.record.mirror.store import ensure_store, ensure_tables, tune_connections
from governor.record.mirror.target import Target

_EMBED = (
    '<script src="governor/static/embed.js"></script>'
    "<style>button[data-assistant-ui] { display: none }</style></head>"
)


def create_server(policy: Path, home: Home, target: Target, listener: socket.socket) -> BaseWSGIServer:
    # The pages probe for features that this server lacks, and MLflow logs each refusal as an error.
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="mlflow")
    ensure_store(home, target)
    ensure_tables(home, target)
    app = _mlflow_app(target)
    guard(app, password_file(home).read_text().strip())
    app.register_blueprint(Review(policy, home, target, MlflowClient(target.uri, target.uri)).routes())
    index = Path(app.static_folder or "", "index.html").read_text().replace("</head>", _EMBED)
    app.view_functions["serve"] = lambda: index
    host, port = listener.getsockname()
    return make_server(host, port, app, threaded=True, fd=listener.fileno())


def _mlflow_app(target: Target) -> Flask:
    # MLflow's own checks would let any page on any local port read with the reviewer's login.
    os.environ["MLFLOW_SERVER_DISABLE_SECURITY_MIDDLEWARE"] = "true"
    from mlflow.server import app, handlers

    assert target.file
    tune_connections(target.file)
    handlers.initialize_backend_stores(target.uri, target.uri, (target.folder / "artifacts").as_uri())
    return app
