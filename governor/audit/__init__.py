"""What is a trained system really optimizing, and which loop should move? docs/audit.md is the manual."""

from typing import TYPE_CHECKING

from governor.lazy import exports

if TYPE_CHECKING:
    from governor.audit.champion import audit_campaign
    from governor.audit.detection import infer_costs
    from governor.audit.exponent import infer_exponent
    from governor.audit.gap import split_gap
    from governor.audit.probabilities import check_probabilities
    from governor.audit.references import choose_reference
    from governor.audit.report import Estimate, Report
    from governor.audit.scaling import fit_scaling

__all__ = [
    "Estimate",
    "Report",
    "audit_campaign",
    "check_probabilities",
    "choose_reference",
    "fit_scaling",
    "infer_costs",
    "infer_exponent",
    "split_gap",
]

_MODULES = {
    "Estimate": "report",
    "Report": "report",
    "audit_campaign": "champion",
    "check_probabilities": "probabilities",
    "choose_reference": "references",
    "fit_scaling": "scaling",
    "infer_costs": "detection",
    "infer_exponent": "exponent",
    "split_gap": "gap",
}
__getattr__ = exports(__name__, _MODULES)
