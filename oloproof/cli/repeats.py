"""Refusing an option that takes one value and is given twice. click would keep only the last."""

from collections import Counter

import click


def refuse_repeats(ctx: click.Context, args: list[str]) -> None:
    """Raise a usage error if `args` repeat such an option of `ctx`'s command, or a subcommand's."""
    command = ctx.command
    try:
        _, rest, given = command.make_parser(ctx).parse_args([*args])
    except click.UsageError:
        return  # click reports it when it parses the arguments itself.
    for option, times in Counter(given).items():
        if times > 1 and isinstance(option, click.Option):
            if option.multiple or option.count or option.is_flag:
                continue
            raise click.UsageError(
                f"{max(option.opts, key=len)} is given {times} times, but takes one value. "
                "Give it once, or run the command once for each value.",
                ctx,
            )
    if isinstance(command, click.Group) and rest and (inner := command.get_command(ctx, rest[0])):
        refuse_repeats(click.Context(inner, ctx, rest[0]), rest[1:])
