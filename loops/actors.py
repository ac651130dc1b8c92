"""Ray actors that are called like ordinary objects, and fail with the product's own errors."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import ray
from ray.exceptions import RayError, RayTaskError, RuntimeEnvSetupError

from governor.errors import GovernorError, InfrastructureError
from governor.loops.persistence import GaveUpError

T = TypeVar("T")


class OutOfMemoryError(InfrastructureError):
    """Ray has killed the actor to save its node."""


@contextmanager
def _connection() -> Iterator[None]:
    """Ray Client mends a short break by itself. After a long one, its errors are of any class."""
    try:
        yield
    except Exception as error:
        if ray.is_initialized() and (isinstance(error, RayError) or not isinstance(error, ConnectionError)):
            raise
        raise GaveUpError("The connection to Ray is lost. Run again to resume.") from error


class _Actor:
    def __init__(self, name: str, handle: Any, timeout: float | None = None) -> None:
        self.name, self.handle, self.timeout = name, handle, timeout

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method.startswith("_"):
            raise AttributeError(method)
        return lambda *arguments: self._call(method, arguments)

    def _call(self, method: str, arguments: tuple[Any, ...]) -> Any:
        try:
            with _connection():
                return ray.get(getattr(self.handle, method).remote(*arguments), timeout=self.timeout)
        except RayTaskError as error:
            if isinstance(error.cause, InfrastructureError | OSError):
                raise InfrastructureError(f"Ray's {self.name} failed: {error.cause}") from error
            if isinstance(error.cause, GovernorError):
                raise error.cause from None
            raise InfrastructureError(f"Ray's {self.name} failed: {error.cause!r}") from error
        except ray.exceptions.OutOfMemoryError as error:
            raise OutOfMemoryError(f"Ray killed the {self.name} for lack of memory") from error
        except RayError as error:
            if isinstance(error, RuntimeEnvSetupError) or getattr(error, "actor_init_failed", False):
                cause = str(error).strip().splitlines()[-1]
                raise InfrastructureError(f"Ray's {self.name} could not start: {cause}") from error
            raise InfrastructureError(f"Ray lost the {self.name} ({type(error).__name__})") from error


@_connection()
def spawn(kind: type[T], *arguments: object, needs: Mapping[str, float] | None = None, threads: int = 1) -> T:
    """Start an actor without waiting for it. It holds no CPU unless it needs one, or nesting could hang."""
    custom = dict(needs or {})
    built_in = {"num_cpus": "CPU", "num_gpus": "GPU", "memory": "memory"}
    options = {option: custom.pop(name, 0) for option, name in built_in.items()}
    actor = ray.remote(kind).options(**options, resources=custom, max_concurrency=threads)
    return cast(T, _Actor(f"{kind.__name__} actor", actor.remote(*arguments)))


def placed(actor: T, host: str) -> T:
    """The same actor, whose failures name its machine."""
    proxy = cast(_Actor, actor)
    return cast(T, _Actor(f"{proxy.name} on {host}", proxy.handle))


def impatient(actor: T, seconds: float) -> T:
    """The same actor, which counts as lost if a call takes longer."""
    proxy = cast(_Actor, actor)
    return cast(T, _Actor(proxy.name, proxy.handle, seconds))


@_connection()
def kill(actor: object) -> None:
    ray.kill(cast(_Actor, actor).handle)


@_connection()
def nodes() -> list[dict[str, float]]:
    """The resources of each node that is alive."""
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
