"""Which slow-downs are open: the newest steps of `regressions` and the lasting ones, less those accepted.

A series is a configuration less its version.
"""

from datetime import date

from warehouse.report.content.asking import Asker
from warehouse.report.content.model import Record, Result
from warehouse.report.content.wording import as_day
from warehouse.report.spec import Alert

# An acceptance lapses once the rate is this far below the one that was accepted.
_FURTHER_DROP = 0.9
_PINNING = ("baseline", "candidate", "since")


def follow(asker: Asker, result: Result[Alert]) -> tuple[int, set[str]]:
    """Leave an alert on `regressions` with its open rows.

    Returns how many series were compared, and those that are open or accepted.
    """
    alert, rows, compared = result.entry, list(result.records), set()
    for call in asker.calls(alert):
        # The threshold changes verdicts, but not what is compared.
        every = {name: value for name, value in call.items() if name != "threshold_pct"} | {"verdict": "any"}
        compared |= {row["series_id"] for row in asker.records("regressions", every)}
    if alert.stays_open:
        result.columns += ["kind", "last_seen_at", "baseline_version", "finding_id"]
        if compared and not any(name in alert.params for name in _PINNING):
            lasting = (row for row in changes(asker, alert.params) if row["is_open"] and row["is_worse"])
            rows += map(_as_regression, lasting)
            result.commands.append(
                asker.command("change_points", _of_series(alert.params) | {"is_open": True})
            )
            result.bound.append(result.bound[0])
        # A slow-down is told by its first row, and a measured day says more than a version.
        rows.sort(key=lambda row: not as_day(row["candidate"]) or row["candidate"].endswith("(ingested)"))
    accepted = asker.session.select("FROM acceptances").fetchall() if rows else []
    by_series: dict[str, list[Record]] = {}
    for values in accepted:
        acceptance = dict(zip(asker.session.columns("acceptances"), values, strict=True))
        by_series.setdefault(acceptance["series_id"], []).append(acceptance)
    still_open = [
        row for row in rows if not any(_covers(a, row) for a in by_series.get(row["series_id"], []))
    ]
    result.rows = [tuple(row.get(name) for name in result.columns) for row in still_open]
    del result.records
    return len(compared), {row["series_id"] for row in rows}


def changes(asker: Asker, params: Record) -> list[Record]:
    """The change points of each series."""
    return asker.records("change_points", _of_series(params)) if asker.is_shipped("change_points") else []


def _of_series(params: Record) -> Record:
    """To wait for a third night would leave the second one green."""
    return params | {"per": "configuration", "min_nights": 2}


def acceptance_of(row: Record) -> Record:
    """What is stored to accept an open row."""
    return {
        "series_id": row["series_id"],
        "accepted_through": row.get("last_seen_at") or as_day(row["candidate"]),
        "framework_version": row["framework_version"],
        "accepted_rate": row["candidate_value"],
        **{name: row[name] for name in ("model", "method", "gpu_model", "num_gpus", "seq_len", "batch_size")},
        "ratio": row["ratio"],
    }


def _as_regression(change: Record) -> Record:
    is_in_tokens = change["metric"] == "tokens_per_second"
    return change | {
        "verdict": "confirmed",
        "across": "date" if change["changed_at"] else "version",
        "baseline": f"before {change['changed_at']}" if change["changed_at"] else change["baseline_version"],
        "candidate": str(change["changed_at"] or change["framework_version"]),
        "baseline_tokens_per_second": change["before_value"] if is_in_tokens else None,
        "candidate_tokens_per_second": change["after_value"] if is_in_tokens else None,
        "baseline_value": change["before_value"],
        "candidate_value": change["after_value"],
        "candidate_run_id": change["run_id"],
    }


def _covers(acceptance: Record, row: Record) -> bool:
    """An acceptance covers what had begun when it was given, for as long as the rate gets no worse."""
    if row["ratio"] is None:
        return False
    rate, accepted_rate = row["candidate_value"], acceptance["accepted_rate"]
    # A ratio above 1 is of a metric that is worse when it is higher, such as the step time.
    if rate and accepted_rate and (rate / accepted_rate) ** (1 if row["ratio"] < 1 else -1) < _FURTHER_DROP:
        return False
    began: date | None = as_day(row["candidate"])
    if began and acceptance["accepted_through"] and began <= acceptance["accepted_through"].date():
        return True
    came_with_version = not began or row.get("baseline_version") not in (None, row["framework_version"])
    return came_with_version and row["framework_version"] == acceptance["framework_version"]
