"""How a command's options are taken, and its `--help` is laid out."""

from collections import Counter
from itertools import groupby
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

NAME_WIDTH = 8


class Overview(TyperGroup):
    """Lists the commands by job."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        commands: Any = self.commands.items()
        for job, members in groupby(commands, lambda pair: pair[1].rich_help_panel):
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(NAME_WIDTH), one.get_short_help_str(200)) for name, one in members]
                )


class Command(TyperCommand):
    """Shows arguments as a shell manual does, where Typer would add braces and their Python types."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer would let the last of a repeated option win in silence."""
        *_, given = self.make_parser(ctx).parse_args([*args])
        for option, count in Counter[Any](given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                ctx.fail(f"{option.opts[0]} takes one value, and was given {count} times.")
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        names = (f"{one.metavar}" if one.required else f"[{one.metavar}]" for one in self._arguments())
        return ["[OPTIONS]", *names]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [(one.metavar, one.help) for one in self._arguments()]
        options = [one.get_help_record(ctx) for one in self.get_params(ctx) if one not in self._arguments()]
        for title, lines in (("Arguments", arguments), ("Options", options)):
            if lines:
                with formatter.section(title):
                    formatter.write_dl(lines)

    def _arguments(self) -> list[TyperArgument]:
        return [one for one in self.params if isinstance(one, TyperArgument)]
