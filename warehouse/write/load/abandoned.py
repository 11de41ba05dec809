"""Whether the process that was writing a file is gone. The file's bytes cannot tell, so no reader does."""

import os
import socket
import time

import polars as pl

from ingest.readers.training.statements.statement import Unfinished


def is_abandoned(file: Unfinished) -> bool:
    host, process = file.writer or (None, None)
    is_here = host == socket.gethostname() and os.path.isdir("/proc/self")
    return (is_here and not os.path.exists(f"/proc/{process}")) or time.time() > file.gone_after


def with_endings(readings: pl.DataFrame, abandoned: set[str]) -> pl.DataFrame:
    """Rows of `trainer_logs`, in which the runs of the abandoned sources have ended."""
    is_cut = pl.col("source_id").is_in(list(abandoned)) & pl.col("started_at").is_not_null()
    # A recorder that is killed together with its command shows nothing against the configuration.
    ending = pl.when(log_form="recording").then(pl.lit("interrupt")).otherwise(pl.lit("crash"))
    return readings.with_columns(
        log_ending=pl.col("log_ending").fill_null(pl.when(is_cut).then(ending)),
        shows_run=pl.col("shows_run") | is_cut,
    )
