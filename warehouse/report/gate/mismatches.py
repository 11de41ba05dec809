"""Why a gate had nothing to compare."""

from collections.abc import Iterator, Mapping
from itertools import product

from ingest.errors import did_you_mean
from ingest.vocabulary.next_runs import setup_of
from warehouse.engine.session import Session
from warehouse.report.content.model import Record
from warehouse.report.content.wording import workload
from warehouse.sqlfiles.definitions import expand
from warehouse.text.rounding import rounded, shortened

_COLUMNS = ("model", "method", "gpu_model", "num_gpus", "seq_len", "batch_size")
_LONE = ("not run", "no baseline")
_MOST_TRIED = 300
_VALUES = """
SELECT {{ run_value(name=split_part($side, '=', 1)) }} AS value, bool_or({{ has_value }}) AS is_named
FROM _counted_runs
GROUP BY 1
ORDER BY max(measured_at) DESC NULLS LAST, value
"""


def why_nothing_compared(
    session: Session, sides: Mapping[str, str], rows: list[Record], notes: list[str]
) -> list[str]:
    if unknown := [reason for name, side in sides.items() for reason in _unknown_value(session, name, side)]:
        return unknown
    only_baseline, only_candidate = ([row for row in rows if row["verdict"] == verdict] for verdict in _LONE)
    if only_baseline and only_candidate:
        return list(_differences(only_baseline, only_candidate))
    if matched := [row for row in rows if row["verdict"] not in _LONE]:
        reasons = {
            "no figure": f"one side has no {matched[0]['metric']}, or only a nominal or whole-run one",
            "still fails": "it fails on both sides",
            "now runs": "it fails under the baseline",
        }
        return [f"{workload(row)}: {reasons[row['verdict']]}." for row in matched[:5]]
    if only_candidate:
        return [f"No run of {sides['baseline']} passes the filters, other than the candidate's own runs."]
    return [f"No run of {sides['candidate']} passes the filters.", *notes]


def _unknown_value(session: Session, name: str, side: str) -> Iterator[str]:
    key, _, value = side.partition("=")
    found = session.select_here(expand(_VALUES).sql, {"side": side}).fetchall()
    if any(is_named for _, is_named in found):
        return
    if known := [shortened(rounded(stored), 60) for stored, _ in found if stored not in (None, "unset")]:
        more = f", and {len(known) - 5:,} more" if known[5:] else ""
        nearest = did_you_mean(value, known) or f" The newest runs have: {', '.join(known[:5])}{more}."
        yield f'The {name} matches no run: none has {key} "{rounded(value)}".{nearest}'
    else:
        keys = [axis for (axis,) in session.select_here(expand("{{ axis_names }}").sql).fetchall()]
        hint = "" if key in keys else did_you_mean(key, keys)
        advice = hint or f" To give it: tunehouse ingest FILE --set {rounded(key)}=VALUE"
        yield f"The {name} matches no run: none has a value of {rounded(key)}.{advice}"


def _facts(row: Record) -> dict[str, str]:
    columns = {name: rounded(row[name]) for name in _COLUMNS if row[name] is not None}
    return columns | {name: rounded(value) for name, value in setup_of(row["setup"] or "").items()}


def _differences(baselines: list[Record], candidates: list[Record]) -> Iterator[str]:
    """Of the two configurations that are most alike."""
    pairs = product(map(_facts, baselines[:_MOST_TRIED]), map(_facts, candidates[:_MOST_TRIED]))
    old, new = min(pairs, key=lambda pair: len({name for name, _ in pair[0].items() ^ pair[1].items()}))
    names = [name for name in old | new if old.get(name) != new.get(name)]
    listed = "; ".join(f"{name} {old.get(name, 'unset')} → {new.get(name, 'unset')}" for name in names)
    listed = listed or "a setting that is false on one side and unset on the other"
    yield f"No configuration is on both sides. The nearest two differ in: {listed}."
    if names:
        yield f"To compare them anyway, add: ignore={','.join(names)}"
