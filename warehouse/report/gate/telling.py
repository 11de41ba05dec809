"""A gate's verdict in words, for a terminal and for a pull request."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from warehouse.report.content.model import Record
from warehouse.report.content.wording import changed_facts, differing_words, heading, phrase
from warehouse.text.counting import counted
from warehouse.text.formats import as_markdown, markdown_text
from warehouse.text.rounding import rounded, shortened
from warehouse.text.terminal_table import as_table

_WORKLOAD = ("model", "method", "gpu_model", "num_gpus", "seq_len", "batch_size")
# GitHub refuses a comment of more than 65,536 characters.
_MOST_ROWS, _LONGEST_NAME = 100, 200


def is_compared(row: Record) -> bool:
    return bool(row["is_worse"] or row["change_pct"] is not None)


def summary(rows: list[Record], baseline: str, candidate: str, threshold_pct: float) -> str:
    compared = counted(sum(map(is_compared, rows)), "configuration")
    if not (worse := [row for row in rows if row["is_worse"]]):
        return rounded(
            f"Passed: {candidate} is not {threshold_pct:g}% worse than {baseline} ({compared} compared)."
        )
    confirmed = sum(bool(row["is_confirmed"]) for row in worse)
    certainty = (
        "confirmed" if confirmed == len(worse) else f"{confirmed} confirmed" if confirmed else "unconfirmed"
    )
    return rounded(
        f"Failed: {candidate} is worse than {baseline} in {len(worse):,} of {compared} ({certainty})."
    )


def as_text(verdict: str, rows: list[Record], notes: list[str], width: int | None) -> str:
    remarks = [*_remarks(rows), *notes, *(f"To look for the cause: {command}" for command in _command(rows))]
    return "\n".join([verdict, "", as_table(*_table(rows), width), *remarks]).rstrip() + "\n"


def as_comment(verdict: str, rows: list[Record], notes: list[str]) -> str:
    remarks = [f"- {markdown_text(shortened(text, 1000))}" for text in (*_remarks(rows), *notes)]
    remarks += [f"- To look for the cause: `{command}`" for command in _command(rows)]
    blocks = [f"**{markdown_text(verdict)}**", as_markdown(*_table(rows)).rstrip(), "\n".join(remarks)]
    return "\n\n".join(blocks).rstrip() + "\n"


def _varying(rows: list[Record]) -> list[str]:
    return [name for name in _WORKLOAD if name == "model" or len({row[name] for row in rows}) > 1]


def _table(rows: list[Record]) -> tuple[list[str], list[list[Any]]]:
    """A row is named by what tells it from the others."""
    varying, has_metrics = _varying(rows), len({row["metric"] for row in rows}) > 1
    lines = []
    for row, setup in zip(rows[:_MOST_ROWS], differing_words([row["setup"] for row in rows]), strict=False):
        parts = [
            phrase(row, varying, ", "),
            rounded(setup),
            heading(row["metric"]).lower() if has_metrics else "",
        ]
        change = None if row["change_pct"] is None else f"{row['change_pct']:+.1f}%"
        name = shortened(", ".join(filter(None, parts)), _LONGEST_NAME)
        lines.append([name, row["baseline_value"], row["candidate_value"], change, _verdict(row)])
    return ["configuration", "baseline", "candidate", "change", "verdict"], lines


def _verdict(row: Record) -> str:
    certainty = "confirmed" if row["is_confirmed"] else "unconfirmed"
    return f"{row['verdict']}, {certainty}" if row["is_worse"] else str(row["verdict"])


def _remarks(rows: list[Record]) -> Iterator[str]:
    shared = phrase(rows[0], [name for name in _WORKLOAD if name not in _varying(rows)], ", ")
    units = " or ".join(sorted({heading(row["metric"]).lower() for row in rows}))
    yield f"Figures are {units}{f', all for {shared}' if shared else ''}."
    if rows[_MOST_ROWS:]:
        rest = Counter(row["verdict"] for row in rows[_MOST_ROWS:])
        yield f"Not shown: {', '.join(f'{n:,} {verdict}' for verdict, n in rest.items())}. --format csv has all."
    worse = [row for row in rows if row["is_worse"]]
    if facts := changed_facts(*(worse or rows)):
        yield facts
    if unsure := [row["n_runs_to_settle"] for row in worse if not row["is_confirmed"]]:
        if known := list(filter(None, unsure)):
            yield f"{max(known)} runs on each side would settle whether it is chance."
        if None in unsure:
            yield "Repeats on one day cannot settle a change this near the noise. Run both sides on another day."
    if n_failed := sum(row["n_failed"] or 0 for row in rows if row["verdict"] != "still fails"):
        causes = "; ".join(sorted({shortened(rounded(row["outcome_reason"]), 80) for row in rows} - {""})[:3])
        yield f"{counted(n_failed, 'run')} of the candidate failed{f' ({causes})' if causes else ''}."
    if not_run := sum(row["verdict"] == "not run" for row in rows):
        yield f"The candidate did not run {counted(not_run, 'configuration')} of the baseline."


def _command(rows: list[Record]) -> Iterator[str]:
    if (worst := rows[0])["is_worse"]:
        runs = f"{worst['baseline_run_id']} {worst['candidate_run_id']}"
        yield (
            f"tunehouse diff {runs}"
            if worst["change_pct"]
            else f"tunehouse explain {worst['candidate_run_id']}"
        )
