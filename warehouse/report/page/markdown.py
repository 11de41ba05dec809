"""The report as Markdown, short enough for a pull request or a CI summary."""

import re
import shlex
import textwrap
from collections.abc import Iterator

from warehouse.ask.answers import EMPTY_WAREHOUSE
from warehouse.report.content.model import AlertResult, Finding, Report, Result
from warehouse.report.content.notices import notices
from warehouse.report.content.wording import EXAMPLES, alert_line, code_parts, provenance, status_line
from warehouse.report.spec import Section
from warehouse.text.counting import counted
from warehouse.text.formats import as_markdown, markdown_text
from warehouse.text.rounding import CONTROL, rounded, shortened

# GitHub refuses a comment of more than 65,536 characters.
_LONGEST = 65_000
_CELL_LENGTH = 120


def as_markdown_report(report: Report) -> str:
    for rows in (10, 3, 0):
        text = "\n\n".join(_blocks(report, rows)) + "\n"
        if len(text) <= _LONGEST:
            break
    return text


def _paragraph(text: str) -> str:
    """Escapes also what only the start of a line gives a meaning."""
    return re.sub(r"^(\d*)([#+=-]|(?<=\d)[.)](?=\s))", r"\1\\\2", markdown_text(text).strip())


def _with_code(text: str) -> str:
    return "".join(
        f"`{rounded(part)}`" if is_code else markdown_text(part) for part, is_code in code_parts(text)
    )


def _code(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def _blocks(report: Report, rows: int) -> Iterator[str]:
    yield f"# {markdown_text(report.title)}"
    yield provenance(report) + (f" {EXAMPLES}" if report.is_examples else "")
    yield f"**{markdown_text(status_line(report))}**"
    if not report.snapshot.rows("sources"):
        yield EMPTY_WAREHOUSE
    if report.findings:
        yield "## Findings"
        yield "\n".join(_finding(finding) for finding in report.findings)
    if report.alerts:
        yield "## Alerts"
        yield "\n".join(line for alert in report.alerts for line in _alert(alert, rows))
    for result in report.sections:
        if result.rows or result.error:
            yield from _section(report, result, rows)
    if empty := [result for result in report.sections if not (result.rows or result.error)]:
        yield "## Nothing to show"
        yield "\n".join(f"- **{markdown_text(r.entry.title)}:** {_with_code(r.why_empty)}" for r in empty)


def _finding(finding: Finding) -> str:
    text = f"- **{markdown_text(finding.topic)}:** {markdown_text(shortened(finding.text, 1000))}"
    text += f" {_with_code(finding.next_step)}" if finding.next_step else ""
    commands = (command for command in (finding.command, finding.accept_command) if command)
    lines = "\n".join(CONTROL.sub(" ", shlex.join(["tunehouse", *command])) for command in commands)
    return text + (f"\n{textwrap.indent(_code(lines), '  ')}" if lines else "")


def _alert(alert: AlertResult, rows: int) -> Iterator[str]:
    yield f"- **{markdown_text(alert.title)}:** {alert.status} ({markdown_text(alert_line(alert))})"
    told = notices(alert.incidents)
    yield from (f"  - {_paragraph(shortened(notice.text, 400))}" for notice in told[:rows])
    if alert.state == "fired" and (more := sum(len(notice.incidents) for notice in told[rows:])):
        yield f"  - {more:,} more are in `{alert.result.csv_name}`."


def _section(report: Report, result: Result[Section], rows: int) -> Iterator[str]:
    yield f"## {markdown_text(result.entry.title)}"
    if result.error:
        yield "**This section failed.**"
        yield _code(shortened(result.error, 2000))
    if not result.rows:
        return
    whole = [[report.cell(row, name) for name in result.shown_columns] for row in result.records[:rows]]
    shown = [[shortened(v, _CELL_LENGTH) if isinstance(v, str) else v for v in row] for row in whole]
    if shown:
        yield as_markdown(result.shown_columns, shown).rstrip()
    notes = [_paragraph(shortened(note, 1000)) for note in result.notes]
    if len(shown) < len(result.rows):
        notes.append(f"{len(shown)} of {counted(len(result.rows), 'row')}; all are in `{result.csv_name}`.")
    elif shown != whole:
        notes.append(f"Long text is shortened here, and complete in `{result.csv_name}`.")
    if notes:
        yield "  \n".join(notes)
