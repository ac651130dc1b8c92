"""Every error that the product raises on purpose. A refusal is a decision, not an error."""


class GovernorError(Exception):
    """Something that the user must put right. The message says where, what and how."""


class PolicyError(GovernorError):
    """The policy is wrong, or names a file, column or command that is not there."""


class DataError(GovernorError):
    """A table or log cannot be read without guessing."""


class ColumnError(DataError):
    """A table lacks a column that was asked for."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column


class RunError(GovernorError):
    """A step crashed, timed out or gave unusable output. The gate turns this into `invalid`.

    The message is one line. `output` is the end of what the step printed.
    """

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


class InfrastructureError(GovernorError):
    """The machine failed, not the candidate: a lost worker, a full disk. The run can be tried again."""
