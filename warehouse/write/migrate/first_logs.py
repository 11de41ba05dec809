"""Format 1 stored fewer columns of each reading of a log."""

import polars as pl

from warehouse.store.draft import Draft
from warehouse.store.snapshot import held


def complete_first_logs(draft: Draft) -> None:
    is_first, form = pl.col("path_key").is_null(), pl.col("log_form")
    paths = dict(draft.read("sources", ["source_id", "path"]).iter_rows())
    in_checkpoint = (
        pl.col("source_id").replace_strict(paths, default="").str.contains(r"/checkpoint-\d+/[^/]*$")
    )
    filled = {
        "origin": pl.lit("recorded"),
        "shows_run": pl.col("n_records") > 0,
        "levels_up": pl.when(form != "console").then(in_checkpoint.cast(pl.Int64)),
        "logs_totals": pl.col("framework") == "transformers",
        "first_loss": pl.col("opening_key").cast(pl.Float64, strict=False),
        "timed_ticks": 1000.0 * pl.col("n_timed_records"),
    }
    for name in ("trainer_logs", held("trainer_logs")):
        if (rows := draft.read(name)).select(is_first.any()).item():
            columns = (
                pl.col(column).fill_null(pl.when(is_first).then(value)) for column, value in filled.items()
            )
            draft.rewrite(name, draft.parts(name), rows.with_columns(columns))
