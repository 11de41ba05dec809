"""The findings that only inform: what is new, what is fastest, how it scales, and which settings matter."""

from collections.abc import Iterator

from warehouse.report.content.findings.evidence import Evidence, choice_of, runs
from warehouse.report.content.model import Finding, Record, grouped, own_or_published
from warehouse.report.content.wording import change, day, heading, phrase, sides, workload
from warehouse.report.spec import LAST_REPORT
from warehouse.text.counting import counted
from warehouse.text.rounding import rounded

# The `step_efficiency_pct` below which a step to more GPUs is counted as poor.
_POOR_STEP_PCT = 70


def new(evidence: Evidence) -> Iterator[Finding]:
    rows, since = evidence.rows, evidence.parameter("since")
    is_of_reports = evidence.sections[0].entry.params.get("since") == LAST_REPORT
    if not is_of_reports:
        when = f"since {rounded(since)}" if since else "in all"
    elif rows and not evidence.has_ingested:
        when = f"arrived by {day(max(row['ingested_at'] for row in rows))}, and none since"
    else:
        when = "since the last report" if since else "in this first report"
    if not rows:
        if since:
            text = f"No run has been ingested {when}."
            yield evidence.finding(
                "New", text, next_step="If you expected runs, look at the nightly job's log."
            )
        return
    totals = {
        outcome: sum(row[f"n_{outcome}"] for row in rows) for outcome in ("ran", "failed", "impossible")
    }
    outcomes = ", ".join(f"{total:,} {outcome}" for outcome, total in totals.items() if total)
    named = {row["model"] for row in rows} - {None}
    models = f" of {counted(len(named), 'model')}" if named else ""
    text = f"{runs(*rows)}{models} {when}: {outcomes}."
    if published := sum(row.get("n_published") or 0 for row in rows):
        text += f" That includes {counted(published, 'published result')}."
    yield evidence.finding("New", text, next_step="Check that every run that you expected is there.")


def fastest(evidence: Evidence) -> Iterator[Finding]:
    # The rows hold the best of only what they were ranked by.
    section, per_gpu = evidence.sections[0], evidence.parameter("per_gpu")
    column, unit = (
        ("tokens_per_second_per_gpu", "tokens/s per GPU") if per_gpu else ("tokens_per_second", "tokens/s")
    )
    own = own_or_published(section.records)
    measured = [row for row in own if row[column] is not None and row["metric"] == "tokens_per_second"]
    if not measured:
        column, unit = "value", f"samples/s{' per GPU' if per_gpu else ''}"
        measured = [row for row in own if row[column] is not None and row["metric"] == "samples_per_second"]
    rows = [row for row in measured if row["model"] and not row.get("doubt")] or measured
    if not rows:
        return
    # The fastest of all is most often just the smallest model.
    most_tried = max(grouped(rows, ["model"]), key=lambda group: sum(row["n_configs"] for row in group))
    best, its_best = (max(some, key=lambda row: row[column]) for some in (rows, most_tried))
    is_beaten = any(row[column] > best[column] for row in measured)
    leads = [
        ("Of the runs that name their model and raise no doubt, " if is_beaten else "", best),
        *([("Of the most measured model, ", its_best)] if its_best is not best else []),
    ]
    for lead, row in leads:
        text = f"{lead}{workload(row)}: {rounded(row[column])} {unit} ({runs(row)})."
        text += f" It is in doubt: {rounded(row['doubt'])}." if row.get("doubt") else ""
        yield evidence.finding(
            "Fastest",
            text,
            row,
            next_step="See what a billion tokens would cost.",
            command=evidence.query("plan", row, tokens="1B"),
            choice=choice_of({"model": row["model"]}),
        )


def scaling(evidence: Evidence) -> Iterator[Finding]:
    steps = [row for row in evidence.rows if row["step_efficiency_pct"] is not None]
    if not steps:
        return
    worst = min(steps, key=lambda row: row["step_efficiency_pct"])
    ends = (worst["prev_num_gpus"], worst["num_gpus"])
    curve = (row for row in evidence.rows if row["curve_id"] == worst["curve_id"])
    points = {row["num_gpus"]: row for row in curve if row["num_gpus"] in ends}
    curves = counted(len({row["curve_id"] for row in steps}), "curve")
    poor = len({row["curve_id"] for row in steps if row["step_efficiency_pct"] < _POOR_STEP_PCT})
    verdict = (
        f"On {poor:,} of {curves}, a step to more GPUs is under {_POOR_STEP_PCT}% efficient."
        if poor
        else f"On {curves}, every step to more GPUs is at least {_POOR_STEP_PCT}% efficient."
    )
    text = (
        f"{verdict} The weakest is {workload(worst | {'num_gpus': None})}: {worst['step_efficiency_pct']:.1f}% "
        f"from {ends[0]:,} to {ends[1]:,} GPUs ({worst['mode']} scaling, {runs(*points.values())})."
    )
    command = evidence.query("scaling_limit", worst)
    yield evidence.finding(
        "Scaling", text, worst, next_step="See where more GPUs stop paying.", command=command
    )


def compare(evidence: Evidence) -> Iterator[Finding]:
    judged = [row for row in evidence.rows if row["verdict"] in ("faster", "slower", "same")]
    # A row has its axis only where its section varies that.
    axes = {id(row): section.bound[0]["axis"] for section in evidence.sections for row in section.records}
    best_known: dict[str, Record] = {}
    for row in sorted(judged, key=lambda row: -row["n_pairs"]):
        best_known.setdefault(row.get("axis") or axes[id(row)], row)
    for axis, row in list(best_known.items())[:3]:
        baseline, candidate = sides(row)
        mean, median = (change(row[f"{kind}_ratio"], row.get("metric")) for kind in ("geomean", "median"))
        effect = f"{median} {'as' if median.endswith('fast') else 'than'} {baseline} in the median, {mean} on average"
        effect = f"within 2% of {baseline}" if row["verdict"] == "same" else effect
        within = f", for {phrase(row, ['breakdown'])}" if row["breakdown"] else ""
        basis = f"{counted(row['n_pairs'], 'matched pair')}, {runs(row)}"
        varies = f" It varies by {rounded(row['varies_by'])}." if row.get("varies_by") else ""
        yield evidence.finding(
            "All else equal",
            f"{heading(axis)}: {candidate} is {effect}{within} ({basis}).{varies}",
            row,
            next_step="See whether it holds for your model.",
            command=evidence.query(
                "compare", {}, axis=axis, baseline=row["baseline"], candidate=row["candidate"], by="model"
            ),
        )
