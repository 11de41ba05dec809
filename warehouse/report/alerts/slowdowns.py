"""The rows of `regressions` that somebody accepted. A series is a configuration less its versions and commit."""

from warehouse.report.content.asking import Asker
from warehouse.report.content.model import Record, Result
from warehouse.report.content.wording import as_day
from warehouse.report.spec import Alert

# An acceptance lapses once the rate is this far below the one that was accepted.
_FURTHER_DROP = 0.9


def drop_accepted(asker: Asker, result: Result[Alert]) -> None:
    """Leave an alert with the rows that nobody accepted. A series is told by its first row, so the newest lead."""
    accepted: dict[str, list[Record]] = {}
    for values in asker.session.select("FROM acceptances").fetchall() if result.rows else []:
        acceptance = dict(zip(asker.session.columns("acceptances"), values, strict=True))
        accepted.setdefault(acceptance["series_id"], []).append(acceptance)
    result.rows = [
        tuple(row.values())
        for row in sorted(result.records, key=lambda row: not row["is_latest"])
        if not any(_covers(acceptance, row) for acceptance in accepted.get(row["series_id"], []))
    ]
    del result.records


def acceptance_of(row: Record) -> Record:
    """What is stored to accept an open row."""
    return {
        "accepted_through": row["last_seen_at"],
        "framework_version": row["framework_version"] if as_day(row["candidate"]) else row["candidate"],
        "accepted_rate": row["candidate_value"],
        **{name: row[name] for name in ("model", "method", "gpu_model", "num_gpus", "seq_len", "batch_size")},
        **{name: row[name] for name in ("series_id", "ratio")},
    }


def _covers(acceptance: Record, row: Record) -> bool:
    """An acceptance covers what had begun when it was given, for as long as the rate gets no worse."""
    if row["ratio"] is None:
        return False
    rate, accepted_rate = row["candidate_value"], acceptance["accepted_rate"]
    # A ratio above 1 is of a metric that is worse when it is higher, such as the step time.
    if rate and accepted_rate and (rate / accepted_rate) ** (1 if row["ratio"] < 1 else -1) < _FURTHER_DROP:
        return False
    if not (began := as_day(row["candidate"])):
        return bool(acceptance["framework_version"] == row["candidate"])
    if acceptance["accepted_through"] and began <= acceptance["accepted_through"].date():
        return True
    came_with_version = row["baseline_version"] not in (None, row["framework_version"])
    return came_with_version and row["framework_version"] == acceptance["framework_version"]
