import click

from governor.cli.output import json_option


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Print the policy's JSON Schema, for completion and checks in an editor.

    Save it beside the policy, and start the policy with the line

    \b
    # yaml-language-server: $schema=policy.schema.json
    """
    from governor.policies.reference import schema_text

    click.echo(schema_text(), nl=False)
