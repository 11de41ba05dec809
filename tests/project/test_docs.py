"""The docs are true: generated pages are current, links lead somewhere, and the README's commands run."""

import re
import shlex
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.support import ROOT
from warehouse.cli import cli as commands
from warehouse.reference import pages

README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language, text=README):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_the_reference_is_current():
    stale = [name for name, text in pages().items() if (ROOT / "docs" / name).read_text() != text]
    assert stale == [], "run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "x", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if str(page.relative_to(ROOT)) not in README] == []


def invoke(warehouse, line):
    arguments = ["--warehouse", str(warehouse.path), *shlex.split(line, comments=True)[1:]]
    result = CliRunner().invoke(commands, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


@pytest.mark.parametrize("line", re.findall(r"^tunehouse .*", "".join(blocks("sh")), re.MULTILINE))
def test_a_readme_command_answers(examples, line):
    assert invoke(examples, line).stdout


def test_the_readme_shows_real_output(examples):
    (block,) = blocks("console")
    line, _, shown = block.removeprefix("$ ").partition("\n")
    pattern = re.escape(shown).replace(re.escape("...\n"), "(?s:.*)")
    assert re.fullmatch(pattern, invoke(examples, line).output)


def test_the_readmes_python(examples, tmp_path):
    (tmp_path / "tunehouse-data").symlink_to(examples.path)
    printed = subprocess.check_output([sys.executable, "-c", *blocks("python")], cwd=tmp_path, text=True)
    assert "shape: (10," in printed
