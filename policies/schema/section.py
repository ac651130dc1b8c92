"""What every section of a policy has in common."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from governor.policies.values import (
    numeric,
)

Rate = Annotated[float, Field(gt=0, le=0.5), numeric]


def key(description: str, default: Any = ...) -> Any:
    return Field(default, description=description)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, written: Any) -> Any:
        """What is left when all the lines under a key are commented out."""
        if not isinstance(written, dict):
            return written
        return {k: v for k, v in written.items() if v is not None or k not in cls.model_fields}
