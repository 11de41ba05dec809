"""The docs are true: links lead somewhere, and the examples give what they show."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.support import ROOT
from warehouse.cli import cli as commands

README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language, text=README):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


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


def invoke(line, folder):
    arguments = shlex.split(line.replace("\\\n", ""), comments=True)[1:]
    environment = {"TUNEHOUSE_DIR": str(folder), "TUNEHOUSE_WEBHOOK_URL": None, "COLUMNS": "120"}
    return CliRunner().invoke(commands, arguments, env=environment, catch_exceptions=False)


@pytest.mark.slow
@pytest.mark.parametrize("line", re.findall(r"^tunehouse .*", "".join(blocks("sh")), re.MULTILINE))
def test_a_readme_command_answers(examples, line):
    result = invoke(line, examples.path)
    assert (result.exit_code, bool(result.stdout)) == (0, True), result.stderr


def console_examples(page):
    """Each command and the output shown for it. A block that needs a shell, Spark or the Hub is left out."""
    return [
        tuple(re.split(r"(?<!\\)\n", example, maxsplit=1))
        for block in blocks("console", page.read_text())
        if not re.search(r"^\$ (?!tunehouse )|^\$ .*(://|--engine| [|>] )", block, re.MULTILINE)
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]
    ]


def shown_files(page):
    """A block is a file if the line before it names one, and ends with a colon."""
    pattern = r"`([\w.]+\.(?:csv|json|md|toml|txt))`[^`\n]*:\n\n```(?:csv|json|markdown|toml|text)\n(.*?)^```"
    return re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL)


def measures(page):
    return any(" run " in line and "--dry-run" not in line for line, _ in console_examples(page))


def without_figures(text):
    """What stays the same from one measurement to the next. A whole number, such as a batch size, stays."""
    return re.sub(r"[ ─]+", " ", re.sub(r"\d+[.,][\d.,]+|\(.* noise .*\)", "N", text))


def shows(page, expected, output):
    """`...` stands for any lines, and the last lines of an output may be left off."""
    if measures(page):
        expected, output = without_figures(expected), without_figures(output)
    return re.match(re.escape(expected).replace(re.escape("...\n"), r"(.*\n)*"), output)


def test_each_page_starts_with_an_example_that_runs():
    """The walk-through has a test of its own, and the other two are for those who change the code."""
    for page in (ROOT / "docs").glob("*.md"):
        if page.stem not in ("walkthrough", "architecture", "performance"):
            opening = page.read_text().partition("\n## ")[0]
            assert any(line in opening for line, _ in console_examples(page)), page.name


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] if measures(page) else [])
        for page in filter(console_examples, PAGES)
    ],
)
def test_a_page_shows_real_output(page, examples, tmp_path, monkeypatch):
    """A page runs on the shipped examples, unless it starts with an ingest."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "tests/fixtures", "tests/fixtures")
    for name, text in shown_files(page):
        (tmp_path / name).write_text(text)
    shown = console_examples(page)
    if not shown[0][0].startswith("tunehouse ingest"):
        shutil.copytree(examples.path, "tunehouse-data", symlinks=True)
    wrong = []
    for line, expected in shown:
        output = invoke(line, "tunehouse-data").output
        if not shows(page, expected, output):
            wrong.append(f"$ {line}\n{output}")
    assert not wrong, "\n".join(["The page differs from these:", *wrong])


@pytest.mark.slow
def test_the_readmes_python(examples, tmp_path):
    (tmp_path / "tunehouse-data").symlink_to(examples.path)
    printed = subprocess.check_output([sys.executable, "-c", *blocks("python")], cwd=tmp_path, text=True)
    assert "shape: (10," in printed
