"""What is in a warehouse."""

from warehouse.engine.session import Session

_COUNTED = ("recipes", "jobs", "launches", "steps", "prices", "rejects", "exclusions")


def status(session: Session) -> dict[str, object]:
    snapshot = session.snapshot
    rows = session.select(
        """
        SELECT *
        FROM (SELECT count(DISTINCT path) AS files, coalesce(bool_or(is_example), false) AS examples FROM sources)
        CROSS JOIN (
            SELECT
                count(*) AS runs,
                count(*) FILTER (outcome = 'ran') AS ran,
                count(*) FILTER (outcome = 'failed') AS failed,
                count(*) FILTER (outcome = 'impossible') AS impossible,
                count(DISTINCT model) AS model_names,
                count(DISTINCT gpu_model) AS gpu_models
            FROM run_metrics
        )
        """
    )
    return {
        "snapshot": snapshot.number,
        "written_at": snapshot.created_at,
        "size_bytes": sum(part.size for parts in snapshot.tables.values() for part in parts),
        **dict(zip(rows.columns, rows.fetchall()[0], strict=True)),
        **{view: session.count(view) for view in _COUNTED},
    }
