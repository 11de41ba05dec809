"""Words that the page, its charts and the Markdown share."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date

from warehouse.report.content.model import ATTENTION, FINE, NOT_CHECKED, AlertResult, Record, Report
from warehouse.text.counting import counted
from warehouse.text.rounding import rounded

EXAMPLES = "These are the shipped examples, not your results."
# The placeholders of a message that are phrases, and the columns that each reads.
PLACEHOLDER_COLUMNS = {
    "workload": {"model", "method", "dtype", "num_gpus", "gpu_model", "seq_len", "batch_size"},
    "change": {"baseline", "candidate", "ratio"},
    "cause": {"what_changed"},
}

_HEADINGS = {
    "gpu_model": "GPU",
    "num_gpus": "GPUs",
    "prev_num_gpus": "From GPUs",
    "base_num_gpus": "Base GPUs",
    "num_nodes": "Nodes",
    "seq_len": "Length (tokens)",
    "batch_size": "Batch (samples)",
    "global_batch_size": "Global batch",
    "tokens_per_second": "Tokens/s",
    "tokens_per_second_per_gpu": "Tokens/s per GPU",
    "gpu_hours": "GPU-hours",
    "enable_roce": "RoCE",
    "usd": "Cost (USD)",
    "dtype": "dtype",
    "source_line": "Line",
    "is_pareto": "On frontier",
    "hours": "Time (hours)",
    "age_days": "Age (days)",
    "n_without_hours": "Jobs without hours",
    "samples_per_second": "Samples/s",
    "samples_per_second_per_gpu": "Samples/s per GPU",
    "step_seconds": "Step time (s)",
    "max_batch_size": "Largest batch that ran",
    "first_failed_batch_size": "First that failed",
    "run_id": "Run",
    "candidate_run_id": "Run",
    "baseline_run_id": "Baseline run",
    "framework_version": "Version",
    "measured_on": "Day",
    "git_commit": "Commit",
    "git_branch": "Branch",
    "label": "At",
    "setup": "Settings that differ",
    "changed_at": "Since",
    "recovered_at": "Back since",
    "low_hours": "From (hours)",
    "high_hours": "To (hours)",
}
_WORDS = {"gpu": "GPU", "gpus": "GPUs", "kwh": "kWh", "usd": "USD", "mfu": "MFU", "id": "id"}
_WORDS |= {word: word.upper() for word in ("tp", "pp", "cp", "ep", "dp", "vp")}
_UNITS = {"pct": "(%)", "seconds": "(s)", "watts": "(W)", "gib": "(GiB)", "at": "(UTC)"}
# How a value reads among others, where its column has no heading.
PHRASES = {
    "seq_len": "length {}",
    "batch_size": "batch {}",
    "global_batch_size": "global batch {}",
    "framework_version": "version {}",
}


def heading(column: str) -> str:
    """A column's name for people, with its unit."""
    if column in _HEADINGS:
        return _HEADINGS[column]
    *words, last = column.removeprefix("n_").removeprefix("is_").split("_")
    words.append(_UNITS.get(last, last) if words else last)
    text = rounded(" ".join(_WORDS.get(word, word) for word in words)).replace("GPU hours", "GPU-hours")
    return text if text.startswith("kWh") else text[:1].upper() + text[1:]


def code_parts(text: str) -> list[tuple[str, bool]]:
    """The parts of a spec's text, and whether each stood in `backticks`."""
    parts = re.split(r"`([^`]+)`", text)
    return [(part, index % 2 == 1) for index, part in enumerate(parts)]


def phrase(row: Record, columns: Iterable[str], separator: str = " · ") -> str:
    """The known values of some columns, such as `llama3-8b · lora · 8 GPUs`."""
    parts = []
    for column in columns:
        value = row[column]
        if column == "num_gpus" and isinstance(value, int):
            parts.append(counted(value, "GPU"))
        elif isinstance(value, bool) and column.startswith("is_"):
            parts += [heading(column).lower()] if value else []
        elif isinstance(value, bool):
            parts.append(f"{heading(column)} {'on' if value else 'off'}")
        elif value is None and column == "model":
            parts.append("unknown model")
        elif column == "axis" and isinstance(value, str):
            parts.append(heading(value))
        elif value is not None:
            parts.append(PHRASES.get(column, "{}").format(rounded(value, column)))
    return separator.join(parts)


def sides(row: Record) -> list[str]:
    """The baseline and the candidate of a comparison."""
    texts = (rounded(row[side]) for side in ("baseline", "candidate"))
    return [{"true": "on", "false": "off"}.get(text, text) for text in texts]


def workload(row: Record) -> str:
    """Such as `llama3-8b (lora) on 8 × H100-SXM, length 4,096, batch 32`."""
    kind = phrase(row, ["method", "dtype"], ", ")
    count, gpu = row["num_gpus"], rounded(row["gpu_model"])
    hardware = f"{count:,} × {gpu}" if count and gpu else gpu or phrase(row, ["num_gpus"])
    name = phrase(row, ["model"])
    lead = f"{name}{f' ({kind})' if kind else ''}{f' on {hardware}' if hardware else ''}"
    return ", ".join(filter(None, [lead, phrase(row, ["seq_len", "batch_size"], ", ")]))


def shared_workload(rows: Sequence[Record]) -> str:
    """Such as `4 configurations (llama3-8b, H100-SXM, length 4,096)`."""
    columns = ("model", "method", "dtype", "gpu_model", "num_gpus", "seq_len", "batch_size")
    shared = [name for name in columns if rows[0][name] and all(row[name] == rows[0][name] for row in rows)]
    return counted(len(rows), "configuration") + (f" ({phrase(rows[0], shared, ', ')})" if shared else "")


def differing_words(setups: Sequence[str | None]) -> list[str]:
    """Each setup without the settings that all have.

    >>> differing_words(["dtype=bf16 tp_size=2", "dtype=bf16"])
    ['tp_size=2', '']
    """
    words = [re.split(r" (?=\w+=)", setup or "") for setup in setups]
    shared = set.intersection(*map(set, words)) if words else set()
    return [" ".join(word for word in own if word not in shared) for own in words]


def change(ratio: float, metric: str | None = None) -> str:
    """Such as `30% slower`. Small changes keep a decimal."""
    if metric and not metric.endswith("per_second"):
        return f"{abs(ratio - 1):.0%} {'up' if ratio > 1 else 'down'} in {heading(metric).lower()}"
    if ratio >= 2:
        return f"{ratio:.1f} times as fast"
    percent = f"{100 * abs(ratio - 1):.{1 if abs(ratio - 1) < 0.1 or ratio < 0.01 else 0}f}".removesuffix(
        ".0"
    )
    return f"{percent}% {'faster' if ratio > 1 else 'slower'}"


def day(value: date) -> str:
    """Such as `12 March`, with the year if it is another."""
    return f"{value.day} {value:%B}{'' if value.year == date.today().year else f' {value.year}'}"


def as_day(label: object) -> date | None:
    """The day that a label of `regressions` names, unless it is a version."""
    match = re.match(r"(?:since |before )?(\d{4}-\d\d-\d\d)(?: |$)", str(label))
    try:
        return date.fromisoformat(match[1]) if match else None
    except ValueError:
        return None


def moment(label: object) -> str:
    """A label of `regressions` in words.

    >>> [moment(label) for label in ("2020-03-12", "2.5.0", "0f9e8d7", "main")]
    ['12 March 2020', 'version 2.5.0', 'commit 0f9e8d7', 'main']
    """
    if named := as_day(label):
        return day(named)
    text = rounded(label)
    if re.fullmatch("[0-9a-f]{7}", text):
        return f"commit {text}"
    return f"version {text}" if re.match("v?[0-9]", text) else text


def since(row: Record) -> str:
    return f"since {moment(row['candidate'])}"


def change_of(row: Record) -> str:
    """Of a row of `regressions`, such as `30% slower since 12 March, from 1,000 to 700 tokens/s`."""
    if row["ratio"] is None:
        return f"fails {since(row)}"
    text = f"{change(row['ratio'], row.get('metric'))} {since(row)}"
    before, after = (row.get(f"{side}_value") for side in ("baseline", "candidate"))
    if not (before and after):
        return text
    return f"{text}, from {rounded(before)} to {rounded(after)} {heading(row['metric']).lower()}"


def changed_facts(*rows: Record) -> str:
    """Each fact that changed in some row, by its commonest change.

    >>> changed_facts({"what_changed": "driver 1 → 2; host a → b"}, {"what_changed": "driver 1 → 2; host a → c"})
    'Changed: driver 1 → 2; host a → b (in 1 of 2).'
    """
    facts = Counter(fact for row in rows for fact in (row["what_changed"] or "").split("; ") if fact)
    first: dict[str, str] = {}
    for fact, n in facts.most_common():
        first.setdefault(fact.split()[0], fact if n == len(rows) else f"{fact} (in {n:,} of {len(rows):,})")
    return f"Changed: {rounded('; '.join(first.values()))}." if first else ""


def change_point(row: Record) -> str:
    """Of a row of `change_points`, such as `30% slower since 12 March`."""
    start = moment(row["changed_at"] or row["label"])
    size = change(row["ratio"], row["metric"])
    drift = ", by a drift" if row["kind"] == "drift" else ""
    if row["is_open"]:
        return f"{size} since {start}{drift}"
    if row["recovered_at"]:
        return f"{size} from {start} until {day(row['recovered_at'])}{drift}"
    return f"{size} for a while from {start}{drift}" if row["is_worse"] else f"{size} again from {start}"


def status_line(report: Report) -> str:
    """What the status rests on, in one sentence."""
    fired = [alert.title for alert in report.alerts if alert.status == ATTENTION]
    fired += [f"the section {result.entry.title}" for result in report.sections if result.error]
    unchecked = [alert.title for alert in report.alerts if alert.status == NOT_CHECKED]
    if fired:
        return f"Needs attention: {', '.join(fired)}."
    if not report.alerts:
        return "Not checked: this report has no alerts."
    if len(unchecked) == len(report.alerts):
        return "Not checked: no alert had anything to judge."
    if unchecked:
        return f"No alert fired. Not checked: {', '.join(unchecked)}."
    return "Fine: every alert was checked, and none fired."


def alert_line(alert: AlertResult) -> str:
    """What an alert's status rests on."""
    if alert.status != ATTENTION:
        return alert.basis if alert.status == FINE else alert.not_checked
    new = sum(incident.is_new for incident in alert.incidents)
    old = len(alert.incidents) - new
    count = ", ".join(f"{n:,} {word}" for n, word in ((new, "new"), (old, "still open")) if n)
    return "it could not run" if alert.result.error else count


def provenance(report: Report) -> str:
    snapshot = report.snapshot
    stored = f", stored {snapshot.created_at[:16]} UTC" if snapshot.created_at else ""
    return f"Snapshot {snapshot.number}{stored}. Report of {report.written_at[:16]} UTC."
