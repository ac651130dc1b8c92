"""The policy's keys. Their descriptions are the reference in docs/policy.md."""

from governor.policies.schema.checkers import Checker, Metric
from governor.policies.schema.loops import Dimension, Loop
from governor.policies.schema.policy import Editable, Policy, Tracking
from governor.policies.schema.rules import Claim, Watch
from governor.policies.schema.section import Section
from governor.policies.schema.steps import Step, Supervise, Train
from governor.policies.values import Amount

__all__ = [
    "Amount",
    "Checker",
    "Claim",
    "Dimension",
    "Editable",
    "Loop",
    "Metric",
    "Policy",
    "Section",
    "Step",
    "Supervise",
    "Tracking",
    "Train",
    "Watch",
]
