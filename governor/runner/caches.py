"""The places in which one step can leave something for another, and the links that it could have left."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

_MOST_LINKS = 40
_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "HF_DATASETS_CACHE", "TORCH_HOME", "TRITON_CACHE_DIR")
_FOLDERS = (".keras", ".nv", ".triton", "scikit_learn_data", "nltk_data", "tensorflow_datasets")
_INSTALLERS = ("pip", "uv", "pypoetry", "pdm", "pipenv", "pipx", "hatch", "pip-tools", "virtualenv", "conda")
_TOOLS = ("rattler", "pre-commit", "go-build", "yarn", "node", "bazel", "ccache", "ms-playwright")


def user_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def caches(environ: Mapping[str, str]) -> list[str]:
    """The general one comes first."""
    user = user_folder(environ)
    general = environ.get("XDG_CACHE_HOME") or f"{user}/.cache"
    return [general, *(f"{user}/{name}" for name in _FOLDERS), *filter(None, map(environ.get, _VARIABLES))]


def installers(general: str) -> list[str]:
    """What is written to these caches is later installed, or run outside the sandbox."""
    return [f"{general}/{name}" for name in (*_INSTALLERS, *_TOOLS)]


def real_path(path: str | Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` fails on links that go round


def lies_in(folders: Iterable[str | Path], real: Path) -> bool:
    return any(real.is_relative_to(real_path(folder)) for folder in folders)


def follow(path: str | Path, opened: list[str | Path], depth: int = 0) -> Path | None:
    """Its real path, unless a link on the way lies in one of the folders that steps may write.

    Each link is judged as it is read, so a step that is running gains nothing by swapping one meanwhile.
    """
    real = "/"
    for part in Path(path).absolute().parts[1:]:
        parent, real = real, os.path.normpath(os.path.join(real, part))  # noqa: PTH118  (`Path` is slow)
        if os.path.islink(real):  # noqa: PTH114
            if depth == _MOST_LINKS or lies_in(opened, Path(parent)):
                return None
            if not (target := follow(parent / Path(real).readlink(), opened, depth + 1)):
                return None
            real = str(target)
    return Path(real)
