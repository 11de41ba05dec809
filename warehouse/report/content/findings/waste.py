"""The findings of what goes wrong, though no alert fires for it."""

from collections import Counter
from collections.abc import Iterator

from warehouse.report.content.findings.evidence import Evidence, choice_of, runs
from warehouse.report.content.model import CHOICE, Finding, Record, grouped
from warehouse.report.content.wording import (
    PLACEHOLDER_COLUMNS,
    change,
    changed_facts,
    phrase,
    since,
    workload,
)
from warehouse.text.counting import counted
from warehouse.text.rounding import rounded, shortened

# A model is named for never running from this many failures, and lost GPU-hours from this share of all.
_LEAST_FAILURES = 3
_LEAST_BURNT_SHARE = 0.05


def regressions(evidence: Evidence) -> Iterator[Finding]:
    """What an alert holds open is that alert's finding, and what was accepted is none."""
    judged = {series for alert in evidence.report.alerts for series in alert.series}

    def once(*verdicts: str) -> list[Record]:
        """A configuration may be judged both by version and by date. Its first verdict of these counts."""
        first: dict[str, Record] = {}
        for row in sorted(evidence.rows, key=lambda row: (row["verdict"] != "confirmed", row["ratio"] or 0)):
            if not verdicts or (row["verdict"] in verdicts and row["series_id"] not in judged):
                first.setdefault(row["series_id"], row)
        return list(first.values())

    compared, slower, failing = once(), once("confirmed", "unconfirmed"), once("ran then failed")
    # Otherwise the rows are only some of the comparisons, and tell nothing of the rest.
    has_all = all(call["verdict"] == "any" for section in evidence.sections for call in section.bound)
    of_all = f"of {counted(len(compared), 'configuration')} compared"

    def share(rows: list[Record]) -> str:
        return f"{len(rows):,} {of_all}" if has_all else counted(len(rows), "configuration")

    if slower:
        worst, confirmed = slower[0], sum(row["verdict"] == "confirmed" for row in slower)
        how = f"got slower, {confirmed} confirmed by repeats" if confirmed else "may be slower"
        text = (
            f"{share(slower)} {how} ({runs(*slower)}). The worst {'confirmed ' if confirmed else ''}is "
            f"{workload(worst)}: {change(worst['ratio'], worst['metric'])} {since(worst)}. {changed_facts(worst)}"
        ).strip()
        yield evidence.finding(
            "Slower" if confirmed else "Unconfirmed",
            text,
            worst,
            is_bad=True,
            next_step="Find what changed." if confirmed else "Run these again, to tell a drop from noise.",
            command=evidence.report.command("diff", worst["baseline_run_id"], worst["candidate_run_id"]),
            cost=sum(abs(1 - row["ratio"]) for row in slower) / len(compared),
        )
    if failing:
        one = failing[0]
        text = (
            f"{share(failing)} began to fail ({runs(*failing)}). {'One' if failing[1:] else 'It'} is "
            f"{workload(one)}, which fails {since(one)}."
        )
        yield evidence.finding(
            "Failing",
            text,
            one,
            is_bad=True,
            next_step="Look at the failed run.",
            command=evidence.report.command("explain", one["candidate_run_id"]),
            cost=len(failing) / len(compared),
        )
    if has_all and compared and not (slower or failing or judged):
        text = f"None {of_all} got slower or began to fail ({runs(*compared)})."
        yield evidence.finding("Regressions", text, compared[0], choice={}, next_step="Nothing to do.")
    if has_all and not (compared or judged):
        ways = {
            "version": "under two versions",
            "date": "on two days",
            None: "on two days or under two versions",
        }
        tried = dict.fromkeys(ways[call["across"]] for section in evidence.sections for call in section.bound)
        text = f"Nothing to compare yet: no configuration in this report has runs {' or '.join(tried)}."
        yield evidence.finding("Regressions", text, next_step="Run a configuration again, and ingest it.")


def never_ran(evidence: Evidence) -> Iterator[Finding]:
    """Models of which no run ran; and of others, a method, or a method on one GPU model."""

    def total(column: str, rows: list[Record]) -> int:
        return sum(row[column] for row in rows)

    rest, hopeless = [row for row in evidence.rows if row["model"]], []
    for columns in (CHOICE[:1], CHOICE[:2], CHOICE[:3]):
        groups, rest = grouped(rest, columns), []
        for rows in groups:
            if total("n_ran", rows):
                rest += rows
            elif total("n_failed", rows) >= _LEAST_FAILURES:
                hopeless.append((total("n_failed", rows), {name: rows[0][name] for name in columns}, rows))
    if not hopeless:
        return
    hopeless.sort(key=lambda each: -each[0])
    (failed, what, rows), *others = hopeless
    names = [workload(dict.fromkeys(PLACEHOLDER_COLUMNS["workload"]) | facts) for _, facts, _ in hopeless]
    memory, impossible = total("n_out_of_memory", rows), total("n_impossible", rows)
    text = f"{names[0]} failed {failed:,} of {counted(failed, 'run')}"
    text += f", {memory:,} of them out of memory" if memory else ""
    text += f"; {impossible:,} more had impossible settings." if impossible else "."
    if others:
        listed = ", ".join(f"{name} ({other[0]:,})" for name, other in zip(names[1:3], others, strict=False))
        text += (
            f" Every run also failed for {listed}{f' and {len(others) - 2:,} more' if others[2:] else ''}."
        )
    yield evidence.finding(
        "Never ran",
        text,
        rows[0],
        is_bad=True,
        next_step="Before you spend more on it, read a failed run's log, and see which sizes were tried.",
        command=evidence.query("fit_map", what),
        choice=choice_of(what),
        cost=sum(group[0] for group in hopeless) / total("n_runs", evidence.rows),
    )


def burnt_hours(evidence: Evidence) -> Iterator[Finding]:
    rows = [row for row in evidence.sections[0].records if row["gpu_hours"]]
    everything, burnt = (sum(row[name] or 0 for row in rows) for name in ("gpu_hours", "failed_gpu_hours"))
    if not rows or burnt < _LEAST_BURNT_SHARE * everything:
        return
    worst, by = max(rows, key=lambda row: row["failed_gpu_hours"] or 0), evidence.parameter("by")
    hours = worst["failed_gpu_hours"]
    name = f"{by.removesuffix('_id').replace('_', ' ')} {rounded(worst['name']) or 'unknown'}"
    text = f"{hours / everything:.0%} of all GPU-hours ({rounded(hours)} of {rounded(everything)}) "
    text += f"went to {name}, which failed." if by == "job_id" else f"went to failed jobs of {name}."
    text += f" All failed jobs took {burnt / everything:.0%}." if burnt - hours > everything / 100 else ""
    yield evidence.finding(
        "Burnt",
        text,
        worst,
        is_bad=True,
        next_step="See how the jobs ended: one that met its time limit may have saved its work.",
        command=evidence.query("gpu_hours", {}, by="state"),
        cost=burnt / everything,
    )


def recipes(evidence: Evidence) -> Iterator[Finding]:
    if broken := [row for row in evidence.rows if row["can_run"] is False]:
        first = broken[0]
        text = (
            f"{counted(len(broken), 'recipe')} cannot run. {'One' if broken[1:] else 'It'} is for "
            f"{phrase(first, ['model', 'method', 'num_gpus'], ', ')}: {rounded(first['problem'])}."
        )
        place = f"line {first['source_line']} of {rounded(first['path']).rpartition('/')[2]}"
        yield evidence.finding(
            "Cannot run",
            text,
            first,
            is_bad=True,
            next_step=f"Fix {place} before you launch it.",
            choice=choice_of(*broken),
            cost=len(broken) / max(len(broken), evidence.report.snapshot.rows("recipes")),
        )


def doubts(evidence: Evidence) -> Iterator[Finding]:
    rows = [row for section in evidence.sections for row in section.records]
    if not rows:
        return
    ids, published = ({row["run_id"] for row in rows if row["is_published"] or not only} for only in (0, 1))
    # Without figures, `figures` says what the problem is.
    kinds = Counter(row["figures" if row["observed"] is None else "doubt"] for row in rows).most_common(3)
    first, snapshot = evidence.rows[0], evidence.report.snapshot
    text = (
        f"{counted(len(ids), 'run')} {'is' if len(ids) == 1 else 'are'} in doubt"
        f"{f', {len(published):,} of them published' if published else ''}: "
        f"{'; '.join(f'{shortened(rounded(kind), 80)} ({count:,})' for kind, count in kinds)}."
    )
    yield evidence.finding(
        "In doubt",
        text,
        is_bad=True,
        next_step=f"Start with the run {rounded(evidence.report.cell(first, 'run_id'))}, and `exclude` what is wrong.",
        command=evidence.report.command("explain", first["run_id"]),
        # A doubt without figures shows in the run's steps.
        choice={} if any(row["ratio"] for row in rows) else {"run": first["run_id"]},
        cost=len(ids) / max(len(ids), snapshot.rows("runs") + snapshot.rows("log_runs")),
    )
