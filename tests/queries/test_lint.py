"""Lint every SQL file with sqruff, by the rules in `queries/.sqruff`.

The linter gets each file as it is written, with a stand-in for each include and placeholder, so that a finding has the
file's own line number.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from warehouse.sqlfiles.definitions import FOLDER, parts
from warehouse.sqlfiles.includes import replace_includes, substitute

# For each kind of part: what stands for an include of it, and what makes a statement of its own text.
KINDS = {
    "query": ("SELECT 1 AS one", "{}"),
    "steps": ("included AS (SELECT 1 AS one)", "WITH {}\n\nSELECT 1 AS one"),
    "columns": ("one AS included", "SELECT {}"),
    "expression": ("part_{number}()", "SELECT ({}\n)"),
}


def kind_of(name, text):
    if name == "each_column":
        return "columns" if " AS $column" in text else "expression"
    part = parts()[name]
    if part.folder != "steps":
        return "expression"
    sql = re.sub(r"--.*|/\*.*?\*/", "", part.sql).strip()
    openings = {"query": "SELECT|WITH", "steps": r"\w+ AS ", "columns": ".* AS ", "expression": ""}
    return next(kind for kind, opening in openings.items() if re.match(opening, sql))


def as_plain_sql(path):
    numbers = {}

    def stand_in(include):
        """Only equal includes look equal. Comments keep the lines that follow where they are."""
        number = numbers.setdefault(include.text, len(numbers))
        text = KINDS[kind_of(include.name, include.text)][0].format(number=number)
        return "/*\n*/ " * include.text.count("\n") + text

    text = substitute(replace_includes(path.read_text(), stand_in), lambda name: f"_{name}")
    header, body = re.fullmatch(r"((?:--.*\n)*)([\s\S]*)", text).groups()
    if "parts" in path.relative_to(FOLDER).parts:
        body = KINDS[kind_of(path.stem, body)][1].format(body.rstrip()) + "\n"
    return header + re.sub(r"\n\n(-- notes|-- when empty)\n", r"\n;\n\1\n", body)


@pytest.mark.slow
def test_the_sql_passes_the_linter(tmp_path):
    for path in FOLDER.rglob("*.sql"):
        copy = tmp_path / path.relative_to(FOLDER)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(as_plain_sql(path))
    linter = [Path(sys.executable).with_name("sqruff"), "--config", FOLDER / ".sqruff"]
    command = [*linter, "lint", "--parsing-errors", "--format", "json", "."]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    findings = [
        f"{name}:{each['range']['start']['line']}: {each['code']} {each['message']}"
        for name, found in sorted(json.loads(report.stdout).items())
        for each in found
    ]
    assert not findings, "\n".join(findings)
