"""Why a write to MLflow failed, in a user's words, and whether it may mend by itself."""

from collections.abc import Iterator

_LONGEST = 400
_LOGIN = "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"


def cause(error: BaseException) -> str:
    # The first failure says "Connection refused". The libraries above it add a paragraph each.
    *_, first = _chain(error)
    if _status(error) == 401:
        return f"the server refused the login; check {_LOGIN}"
    if isinstance(first, ModuleNotFoundError) and first.name == "psycopg":
        return "PostgreSQL's driver is missing; install objective-governor with its `postgres` extra"
    return " ".join(f"{type(first).__name__}: {first}".split())[:_LONGEST]


def is_outage(error: BaseException) -> bool:
    """MLflow's client reports a lost connection as a fault of the server."""
    return _status(error) >= 500 or any(type(each).__name__ == "OperationalError" for each in _chain(error))


def _status(error: BaseException) -> int:
    """MLflow's own errors have an HTTP status, and so do those that an upload passes on."""
    if hasattr(error, "get_http_status_code"):
        return int(error.get_http_status_code())
    return int(getattr(getattr(error, "response", None), "status_code", 0))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
