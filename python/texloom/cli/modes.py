"""Options that make a command do another job, which takes only some of its other options."""

from collections.abc import Sequence

import click

from texloom.errors import TexloomError


def is_chosen(
    context: click.Context, mode: str, does: str, own: Sequence[str], shared: Sequence[str]
) -> bool:
    """Whether the option `mode` is given. It allows only `own` and `shared`; `own` need it."""
    given = {
        option.name: (option.secondary_opts or option.opts)[-1]
        for option in context.command.params
        if context.get_parameter_source(option.name) is click.ParameterSource.COMMANDLINE
    }
    if given.pop(mode, None) is None:
        if needless := [flag for name, flag in given.items() if name in own]:
            raise TexloomError(f"{needless[0]} goes with --{mode.replace('_', '-')}")
        return False
    if unsuited := [flag for name, flag in given.items() if name not in (*own, *shared)]:
        raise TexloomError(
            f"{unsuited[0]} does not go with --{mode.replace('_', '-')}, which {does}"
        )
    return True
