"""Imports run one way, in the order of the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_each_package_imports_only_from_those_above_it():
    table = (ROOT / "docs" / "architecture.md").read_text().split("## Packages")[1].split("\n## ")[0]
    lines = [re.findall(r"`(\w+)/?`", line.split("|")[1]) for line in table.splitlines() if line[:3] == "| `"]
    layer = {name: number for number, names in enumerate(lines) for name in names}
    upward = set()
    for file in (ROOT / "galindex").rglob("*.py"):
        home = file.relative_to(ROOT / "galindex").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())) if not home.startswith("__") else ():
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("galindex."):  # noqa: SIM102
                if layer[node.module.split(".")[1]] > layer[home]:
                    upward.add(f"{file.relative_to(ROOT)} imports {node.module}")
    assert upward == {
        f"galindex/results.py imports galindex.output.{name}" for name in ("notebook", "sheets", "tables")
    }
