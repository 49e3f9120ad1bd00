"""How a command's `--help` is laid out."""

from typing import Any

from typer.core import TyperArgument, TyperCommand


class Command(TyperCommand):
    """Shows arguments as a shell manual does, where Typer would add braces and their Python types."""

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
