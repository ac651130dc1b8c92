"""The governor's login to its tracking store. With it and the network, a step could rewrite the record."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from governor.policies.schema import Policy

SECRET = re.compile(r"(?i)(://[^/:\s]*:)(.*)(?=@)|((?:password|pwd|token|secret)=)([^&;]*)")
"""In a URI."""

_FILE_OPTION = re.compile(r"[?&](?:passfile|sslkey|ssl_key|read_default_file)=([^&]+)")
_HOST = re.compile(r"://(?:.*@)?([^/:?]+)")
# By the start of a URI: where its client looks below the user's folder, and the variables that it reads.
_CLIENTS = {
    "postgresql": (
        (".pgpass", ".pg_service.conf", ".postgresql/postgresql.key"),
        ("PGPASSWORD", "PGPASSFILE", "PGSERVICEFILE", "PGSSLKEY"),
    ),
    "mysql": ((".my.cnf",), ("MYSQL_PWD",)),
    "http": ((".mlflow/credentials",), ("MLFLOW_TRACKING_CLIENT_CERT_PATH",)),
    "databricks": (
        (".databrickscfg",),
        ("DATABRICKS_TOKEN", "DATABRICKS_PASSWORD", "DATABRICKS_CLIENT_SECRET", "DATABRICKS_CONFIG_FILE"),
    ),
}


def _client(policy: Policy) -> tuple[tuple[str, ...], tuple[str, ...]]:
    uri = policy.tracking.uri or ""
    return next((found for scheme, found in _CLIENTS.items() if uri.startswith(scheme)), ((), ()))


def login_variables(policy: Policy) -> list[str]:
    return list(_client(policy)[1])


def login_files(policy: Policy) -> list[Path]:
    if not (uri := policy.tracking.uri):
        return []
    usual, variables = _client(policy)
    names = [f"~/{name}" for name in usual] + [unquote(name) for name in _FILE_OPTION.findall(uri)]
    names += [os.environ.get(name, "") for name in variables if name.endswith(("FILE", "KEY", "PATH"))]
    if uri.startswith("http") and (host := _HOST.search(uri)):
        # It also holds the keys of other services, which training may need.
        with suppress(OSError):
            netrc = Path(os.environ.get("NETRC", "~/.netrc")).expanduser()
            names += [str(netrc)] * (host[1].lower() in netrc.read_text(errors="replace").lower().split())
    if policy.path and SECRET.search(uri):
        names.append(str(policy.folder / policy.path.name))
    return [Path(name).absolute() for name in map(os.path.expanduser, names) if os.path.isfile(name)]  # noqa: PTH113
