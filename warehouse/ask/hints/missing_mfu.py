"""Say which fact keeps runs from having an MFU, where that is the metric."""

from collections.abc import Mapping

from warehouse.engine.session import Session
from warehouse.sqlfiles.definitions import expand
from warehouse.text.counting import counted

_FILTERS = ("model", "method", "gpu_model")
_GAPS = """
    SELECT {{ why_no_mfu }} AS gap, count(*) AS n_runs
    FROM _counted_runs
    WHERE is_valid AND mfu_pct IS NULL AND ($model IS NULL OR model = $model)
        AND ($method IS NULL OR method = $method) AND ($gpu_model IS NULL OR gpu_model = $gpu_model)
    GROUP BY gap
    ORDER BY n_runs DESC, gap
    LIMIT 3
"""


def missing_mfu(session: Session, values: Mapping[str, object]) -> list[str]:
    if values.get("metric") != "mfu_pct":
        return []
    gaps = session.select_here(expand(_GAPS).sql, {name: values.get(name) for name in _FILTERS}).fetchall()
    listed = "; ".join(f"for {counted(n_runs, 'run')}, {gap}" for gap, n_runs in gaps)
    return [
        f"Some runs have no MFU: {listed}. Supply a fact with: tunehouse ingest PATH --set NAME=VALUE"
    ] * bool(gaps)
