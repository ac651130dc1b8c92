"""The command line. Each command is a module here, imported only when it is called."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from governor.cli.output import emit_error, emit_json_error
from governor.errors import GovernorError, RunError
from governor.text import plain

_COMMANDS = {
    "demo": "Copy a shipped example to a folder and run it.",
    "init": "Write a starter policy.",
    "schema": "Print the policy's JSON Schema, for an editor.",
    "plan": "Check a policy and say what its data can detect.",
    "run": "Run the search loops on Ray; run again to resume.",
    "submit": "Put one change through the gate.",
    "promote": "Test the lead against the champion now.",
    "watch": "Follow the champion on fresh items.",
    "supervise": "Run an outside agent or script in the sandbox.",
    "compare": "Compare per-item score files, with no policy.",
    "audit": "Infer what a system optimizes, and which loop should move.",
    "status": "Show where a campaign stands.",
    "explain": "Show one proposal and its evidence.",
    "ui": "Serve the record in MLflow for review.",
    "approve": "Accept the pending proposal.",
    "veto": "Turn down the pending proposal.",
    "rollback": "Return to an earlier champion.",
    "override": "Install a champion without a test.",
    "pause": "Stop taking proposals.",
    "resume": "Take proposals again.",
    "adopt": "Accept a change to the pinned policy, code or data.",
    "checkout": "Write out the champion's or the lead's editable files.",
    "export": "Copy the champion's trained model to a folder.",
    "unseal": "Retire the holdout and show the sealed figures.",
}
_ACTS = ("approve", "veto", "rollback", "override", "pause", "resume", "adopt")
_SUPERVISED = ("submit", "status", "checkout")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        if "GOVERNOR_SOCKET" in os.environ and cmd_name not in _SUPERVISED:
            raise GovernorError(
                f"Under `governor supervise` only these commands work: {', '.join(_SUPERVISED)}."
            )
        module, name = ("acts", cmd_name) if cmd_name in _ACTS else (cmd_name, "command")
        command: click.Command = getattr(import_module(f"governor.cli.{module}"), name)
        command.name = cmd_name
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if near := get_close_matches(args[0], _COMMANDS, n=1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {near[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click leaves quietly when the reader of a pipe has gone
        except click.UsageError as error:
            emit_json_error(error.format_message(), as_json)
            raise
        except (GovernorError, OSError) as error:
            if isinstance(error, RunError) and error.output:
                click.echo(plain(error.output.rstrip()), err=True)
            emit_error(str(error), as_json)
            sys.exit(1)
        except KeyboardInterrupt:
            emit_error("Interrupted. Run the command again to resume.", as_json)
            sys.exit(130)


@click.group(cls=_Commands)
@click.version_option(package_name="objective-governor")
def main() -> None:
    """Accept a change only on evidence that the search cannot influence."""


def start() -> None:
    """The command as a process. Collecting garbage among its imports, or at its end, only costs time."""
    gc.set_threshold(100_000)
    try:
        main()
    finally:
        gc.freeze()
