"""How the command line words and lays out what it prints."""

import io
import re
import sys

import pytest

from galindex import cli as command_line
from galindex.cli.printing import print_table, tenths
from tests.engine.support import save_many


@pytest.mark.parametrize("command", [one.callback.__name__ for one in command_line.app.registered_commands])
def test_help_shows_no_python_types(cli, command):
    shown = cli(command, "--help").out
    arguments = {
        "fetch": " TABLE",
        "describe": " SOURCE...",
        "remove": " ID...",
        "hunt": " [NAME]",
        "label": " [ID=CLASS...]",
    }
    arguments |= dict.fromkeys(("build", "ingest", "search", "classify", "predict"), " [SOURCE...]")
    assert shown.splitlines()[0] == f"Usage: galindex {command} [OPTIONS]{arguments.get(command, '')}"
    assert not re.search(r"<\w", shown)


def test_remarks_align_left_and_figures_right(capsys):
    print_table(
        ("value", "S/N", ""), [("9.0%", tenths(3.6), "chance: 5%"), ("19.0%", tenths(23.9), "most: 9%")]
    )
    assert capsys.readouterr().out == "value   S/N\n 9.0%   3.6  chance: 5%\n19.0%  23.9  most: 9%\n"


@pytest.mark.parametrize(("config", "held"), [("paper", "1 galaxy"), ("seo", "1 photograph")])
def test_the_count_names_what_is_indexed(tmp_path, folder, cli, config, held):
    images = save_many(tmp_path / "one", [1])
    assert cli("build", images, "--index", folder, "--config", config).out.startswith(f"Indexed {held} (")
    assert cli("ingest", images, "--index", folder).out == f"1 unchanged. The index holds {held}.\n"


def test_an_empty_list_of_skipped_files_keeps_its_header(index, cli):
    assert cli("info", "--skipped", "--format", "csv", "--index", index.folder).out == "item,reason,run\n"


def test_the_prompt_reports_a_bad_line_once_and_asks_again(index, cli, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdin", Terminal("nobody\ng001\n\n"))
    run = cli("search", "--index", index.folder)
    assert (run.status, run.err.count("nobody"), "Error" in run.err) == (0, 1, False)
    assert run.out.startswith("g001: ")
