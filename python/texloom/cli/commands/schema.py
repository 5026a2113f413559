"""``texloom schema``."""

import json

import click


@click.command()
def schema() -> None:
    """Print the JSON Schema of specs, for editors."""
    from texloom.experiment.schema import json_schema

    print(json.dumps(json_schema(), indent=1))
