"""Accept a change to a loss, reward, data or architecture only on evidence the search cannot influence."""

from typing import TYPE_CHECKING

from governor.lazy import exports

if TYPE_CHECKING:
    from governor.candidate import Candidate
    from governor.errors import GovernorError
    from governor.gate.campaign import Campaign
    from governor.gate.governor import Governor
    from governor.record.entries import Decision

__all__ = ["Campaign", "Candidate", "Decision", "Governor", "GovernorError"]

_MODULES = {
    "Campaign": "gate.campaign",
    "Candidate": "candidate",
    "Decision": "record.entries",
    "Governor": "gate.governor",
    "GovernorError": "errors",
}
__getattr__ = exports(__name__, _MODULES)
