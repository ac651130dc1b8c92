"""What one training run asks of Ray, and how many fit. Ray would wait for ever for what is not there."""

from collections.abc import Mapping, Sequence

from governor.policies.schema import Policy

Resources = Mapping[str, float]

_RAYS_NAMES = {"cpu": "CPU", "gpu": "GPU"}


def needs(policy: Policy, *, cpu: float = 0) -> dict[str, float]:
    """Under Ray's names. `cpu` stands in if the policy gives none."""
    return {_RAYS_NAMES.get(name, name): amount for name, amount in _asked(policy, cpu).items()}


def room(policy: Policy, nodes: Sequence[Resources], *, cpu: float = 0) -> int:
    """How many runs fit at once, up to `train.parallel`. A run cannot be split between nodes."""
    most, wanted = policy.train.parallel if policy.train else 1, needs(policy, cpu=cpu)
    fits = ([_fit(amount, node.get(name, 0)) for name, amount in wanted.items()] for node in nodes)
    return min(most, sum(min(each, default=most) for each in fits))


def require_room(policy: Policy, nodes: Sequence[Resources], where: str, *, cpu: float = 0) -> int:
    for name, amount in _asked(policy, cpu).items():
        key = f"train.resources.{name}"
        if amount > (most := max((node.get(_RAYS_NAMES.get(name, name), 0) for node in nodes), default=0)):
            raise policy.error(key, f"one run needs {amount:g}, but {where} has {most:g}")
        if (amount > 1 and amount % 1) or amount < 0.0001:
            raise policy.error(key, "must be a whole number, or a fraction from 0.0001 to 1")
    if not (slots := room(policy, nodes, cpu=cpu)):
        raise policy.error("train.resources", "one run needs all of these on one node, and none has them all")
    return slots


def _asked(policy: Policy, cpu: float) -> dict[str, float]:
    resources = {"cpu": cpu} | (policy.train.resources if policy.train else {})
    return {name: amount for name, amount in resources.items() if amount}


def _fit(amount: float, total: float) -> int:
    return int(total) * int(1 / amount) + int(total % 1 / amount) if amount < 1 else int(total / amount)
