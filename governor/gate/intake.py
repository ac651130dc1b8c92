"""A checker's data as it is read now, with the hashing spared where the campaign has met the same rows."""

import base64
import hashlib
import pickle
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from governor.checkers.identity import Hashes, Marks, hash_groups, mark
from governor.checkers.items import check_rows, in_order, read_rows, require_subgroups, secret_order
from governor.gate.campaign import Campaign


def order_key(campaign: Campaign) -> str:
    return base64.b64encode(campaign.home.secret("slices")[:12]).decode()


class Intake:
    """The files are read every time. The home keeps only an order and digests, and no value."""

    def __init__(self, campaign: Campaign, name: str, wanted: Callable[[Path], bool]) -> None:
        policy, key = campaign.policy, order_key(campaign)
        self._campaign, self._checker, self._owner = campaign, policy.checkers[name], f"read {name}"
        check_rows(policy, name, rows := read_rows(policy, name, wanted))
        self._digest = _digest([rows, self._checker.id, self._checker.group, key])
        kept = campaign.shelf.get(self._owner)
        if kept.get("digest") == self._digest and "order" in kept:
            self._order, self._known = np.frombuffer(kept["order"], "<i8"), kept["version"].decode()
        else:
            self._order, self._known = secret_order(policy, name, rows, key), ""
        self.items = in_order(policy, name, rows, self._order)
        require_subgroups(policy, name, self.items)

    @cached_property
    def marks(self) -> tuple[Marks, Hashes]:
        """With each row's group."""
        return mark(self.items.rows, self._checker.id), hash_groups(self.items.rows, self._checker.group)

    @cached_property
    def version(self) -> str:
        """The name of these rows' enrolment."""
        if self._known:
            return self._known
        marks, groups = self.marks
        return hashlib.sha256(marks.ids.tobytes() + marks.content.tobytes() + groups.tobytes()).hexdigest()

    def remember(self) -> None:
        if not self._known:
            order = self._order.astype("<i8").data
            pieces: dict[str, bytes | memoryview] = {
                "digest": self._digest,
                "version": self.version.encode(),
                "order": order,
            }
            self._campaign.shelf.put(self._owner, pieces)


def _digest(value: object) -> bytes:
    """Different for different values. Equal ones may differ too, as under another version of pandas."""
    hasher = hashlib.sha256()
    pickle.dump(value, SimpleNamespace(write=hasher.update), protocol=5)
    return hasher.digest()
