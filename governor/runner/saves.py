"""The paths that a training script saves to of its own accord."""

import os
from collections.abc import Sequence
from pathlib import Path

from governor.errors import RunError
from governor.runner.folders import check_folder


def make_room(names: Sequence[str], copy: Path) -> None:
    """A script may count on the folder that it saves in, and a name that ends in `/` is that folder."""
    for name in names:
        (copy / name.rpartition("/")[0]).mkdir(parents=True, exist_ok=True)


def gather(names: Sequence[str], copy: Path, model: Path) -> None:
    """Move them from the working copy to the same places in the model's folder."""
    for name in names:
        source, target = copy / name, model / name
        # This runs outside the sandbox, so a link on either side could have it move any file.
        check_folder(model, "train", "{model}")
        if Path(os.path.realpath(source.parent)) != source.parent:
            raise RunError(f"train saved {name} through a link; save it in an ordinary folder")
        try:
            if name.endswith("/") and not source.is_symlink() and not any(source.iterdir()):
                raise RunError(f"train left nothing in {name}, which `saves` lists")
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
        except OSError as error:
            raise RunError(f"train did not leave {name}, which `saves` lists ({error.strerror})") from None
