"""The text fields of jobs, under the names that `sacct` gives them, as rows of `job_snapshots`."""

from collections.abc import Iterator
from functools import cache, partial

import polars as pl

from ingest.normalise.cells.parsing import by_value
from ingest.options import Options
from ingest.readers.cluster.slurm import fields, notation
from ingest.readers.cluster.slurm.fields import CUT, JOB_ID, TIMES
from ingest.readers.cluster.slurm.hostlists import count_hosts
from ingest.readers.cluster.slurm.resources import gpus_in
from ingest.records import Batch, Note

# `scontrol` may give its GPUs only as a request for each node or task.
_REQUESTS = {"gpusperjob": None, "gpuspernode": "num_nodes", "gpuspertask": "num_tasks"}
_GPU_LISTS = ("alloctres", "allocgres", "reqtres", *_REQUESTS)
_GPU_PARTS = {"count": pl.Int64, "slices": pl.Int64, "shards": pl.Int64, "type": pl.String}
_ALL = (*fields.READ, *_REQUESTS)
_LINEAGE = pl.col("^source_(id|line)$")
_NOTHING = ["", "(null)", "Unknown", "None", "N/A", "NaT", "INVALID"]
_NAMES = {"cluster": "cluster", "job_name": "jobname", "account": "account", "partition_name": "partition"}
_TIME_COLUMNS = dict(zip(TIMES, ("submitted_at", "eligible_at", "started_at", "ended_at"), strict=True))
_ZONED = r"^[0-9]{10}$|:[0-9]{2}(?:\.[0-9]+)? ?(?:Z|UTC|GMT|[-+][0-9]{2}:?(?:[0-9]{2})?)$"
# A faulty cell is quoted only if it is too plain to be a key: it may be a stray piece of a command line.
_PLAIN = r"^(?:[0-9 :./T+,_\[\]-]{1,30}|[A-Z_]{1,16})$"
_ADVICE = "Print it with the standard SLURM_TIME_FORMAT, or check --date-order and --timezone"


def snapshots(cells: pl.DataFrame, options: Options) -> Iterator[Batch | Note]:
    """`cells` has `source_line` and any of the fields, and no steps."""
    if not cells.height:
        return
    given = tuple(name for name in _ALL if name in cells.schema)
    cells = cells.select(_LINEAGE, *_cleaned(given))
    rows = (
        cells.with_columns(_by_distinct_value(cells))
        .with_columns(notation.times(cells[name], options) for name in TIMES)
        .lazy()
        .with_columns(_values())
        .with_columns(_progress())
        .select(_columns(options.timezone is not None))
        .collect()
    )
    is_faulty = rows["fault"].struct.field("reason").is_not_null()
    if is_faulty.any():
        yield Batch("rejects", rows.filter(is_faulty).select(_LINEAGE, "fault").unnest("fault"))
    rows = rows.filter(~is_faulty).drop("fault")
    if (rows["time_basis"] == "local").any():
        yield Note(
            "Slurm's times name no zone, and are stored as written. Give the cluster's with --timezone."
        )
    yield Batch("job_snapshots", rows)


@cache
def _cleaned(given: tuple[str, ...]) -> list[pl.Expr]:
    def clean(name: str) -> pl.Expr:
        text = pl.col(name).cast(pl.String).str.strip_chars()
        return pl.when(~text.is_in([""] if name == "jobname" else _NOTHING)).then(text)

    return [(clean(name) if name in given else pl.lit(None, pl.String)).alias(name) for name in _ALL]


def _gpu_part(part: str, resources: str) -> object:
    return getattr(gpus_in(resources), part)


def _by_distinct_value(cells: pl.DataFrame) -> Iterator[pl.Series | pl.Expr]:
    """What is parsed in Python, once for each of the few texts that a cluster has."""
    yield by_value(cells["state"], fields.state_named).alias("known_state")
    for name in _GPU_LISTS:
        items = cells[name].str.extract_all(r"[^,]*(?:gpu|shard)[^,]*").list.join(",")
        for part, dtype in _GPU_PARTS.items():
            if items.null_count() == cells.height:
                yield pl.lit(None, dtype).alias(f"{name}_{part}")
            else:
                yield by_value(items, partial(_gpu_part, part), dtype).alias(f"{name}_{part}")
    if cells["nnodes"].has_nulls() and cells["alloctres"].has_nulls():
        yield by_value(cells["nodelist"], count_hosts, pl.Int64).alias("num_hosts")
    else:
        yield pl.lit(None, pl.Int64).alias("num_hosts")


@cache
def _values() -> list[pl.Expr]:
    def listed_nodes(name: str) -> pl.Expr:
        return notation.number(pl.col(name), r"(?:^|,)node=([1-9][0-9]{0,6})(?:,|$)")

    job_id = pl.col("jobid").str.extract(f"^({JOB_ID})$")
    is_range = job_id.str.contains("[", literal=True).fill_null(False)
    own_number = pl.coalesce(pl.col(name).str.extract(r"^([0-9]{1,10})$") for name in ("jobidraw", "jobid"))
    values = {
        # The limit on running tasks can change, and is no part of the id.
        "job_id": job_id.str.replace(r"%[0-9]+", ""),
        # The waiting rest of an array borrows the number of its last task.
        "raw_job_id": pl.when(~is_range).then(own_number),
        "seconds": pl.coalesce(notation.number(pl.col("elapsedraw")), notation.seconds("elapsed")),
        "suspended_seconds": notation.seconds("suspended"),
        "num_tasks": notation.number(pl.col("ntasks"), r"^([1-9][0-9]{0,6})$"),
        "num_nodes": pl.coalesce(
            listed_nodes("alloctres"),
            notation.nodes("allocnodes"),
            notation.nodes("nnodes"),
            "num_hosts",
            listed_nodes("reqtres"),
            notation.nodes("reqnodes"),
        ),
        "energy_joules": notation.joules(),
    }
    return [value.alias(name) for name, value in values.items()]


@cache
def _progress() -> list[pl.Expr]:
    state, start, end = pl.col("known_state"), pl.col("start_time"), pl.col("end_time")
    # Just after a requeue, `scontrol` shows the next attempt's submit time beside the last one's start.
    is_requeuing = (
        state.is_in(["COMPLETING", "REQUEUED"]) & (pl.col("seconds") == 0) & (start < pl.col("submit_time"))
    ).fill_null(False)
    is_waiting = state.is_in(list(fields.WAITING)).fill_null(False) | is_requeuing
    # For a job that was cancelled in the queue, Slurm may give that moment as its start.
    never_ran = state.is_in(["CANCELLED", "DEADLINE", "REVOKED"]) & (start == end)
    return [
        (~is_waiting & ~never_ran.fill_null(False)).alias("has_started"),
        pl.coalesce(
            state.is_in(list(fields.FINISHED)) & ~is_requeuing, pl.when(end.is_not_null()).then(True)
        ).alias("is_finished"),
    ]


def _amount(part: str) -> pl.Expr:
    """A number of GPUs or of their parts, from the first list that gives one."""
    # A job may be given more than it asked for, so a request does not stand in for a list that was cut.
    is_cut = pl.col("alloctres").str.ends_with(CUT).fill_null(False)
    requests = (
        pl.col(f"{name}_{part}") * (pl.col(times) if times else 1) for name, times in _REQUESTS.items()
    )
    requested = pl.coalesce(f"reqtres_{part}", *requests)
    return pl.coalesce(f"alloctres_{part}", f"allocgres_{part}", pl.when(~is_cut).then(requested))


def _fault() -> pl.Expr:
    """The first cell that cannot be read, as the columns of `rejects`."""

    def unread(name: str, value: str) -> pl.Expr:
        return pl.col(value).is_null() & ~pl.col(name).str.ends_with(CUT)

    no_id = pl.col("job_id").is_null() & pl.col("raw_job_id").is_null()
    checks = [
        ("JobID", no_id & pl.col("jobid").str.ends_with(CUT), "is cut. Widen it: --format=JobID%30,..."),
        ("JobID", no_id, "is not a job id."),
        ("State", unread("state", "known_state"), "is not a state of a Slurm job."),
        ("ElapsedRaw", unread("elapsedraw", "seconds"), "is not a number of seconds."),
        ("Elapsed", unread("elapsed", "seconds"), "is not a duration like 1-02:03:04."),
        *(
            (name.title(), unread(name, f"{name}_time"), f"is not a date and time. {_ADVICE}.")
            for name in TIMES
        ),
    ]
    number = pl.coalesce(pl.when(wrong).then(index) for index, (_, wrong, _) in enumerate(checks))
    text = pl.coalesce(pl.when(wrong).then(pl.col(name.lower()).fill_null("")) for name, wrong, _ in checks)
    text = text.str.replace(CUT, "+", literal=True)
    quoted = pl.when(text.str.contains(_PLAIN)).then(pl.format('"{}"', text)).otherwise(pl.lit("the value"))
    column, cause = (
        number.replace_strict({index: check[part] for index, check in enumerate(checks)}, default=None)
        for part in (0, 2)
    )
    return pl.struct(
        column_name=column, reason=pl.format("{} {}", quoted, cause), raw_text=pl.format("JobID={}", "job_id")
    )


@cache
def _columns(has_zone: bool) -> list[pl.Expr]:
    def name(field: str) -> pl.Expr:
        text = pl.col(field)
        return pl.when(~text.str.ends_with(CUT)).then(text.str.head(200))

    is_finished = pl.col("is_finished")
    times = {column: pl.col(f"{field}_time") for field, column in _TIME_COLUMNS.items()}
    # A waiting job's start is an estimate, and a running job's end is its limit.
    times["started_at"] = pl.when("has_started").then("start_time")
    times["ended_at"] = pl.when(is_finished).then("end_time")
    suspended = pl.col("suspended_seconds").fill_null(0)
    lasted = (pl.col("end_time") - pl.col("start_time")).dt.total_seconds() - suspended
    is_zoned = pl.any_horizontal(pl.col(*TIMES).str.contains(_ZONED)).fill_null(False) | has_zone
    own_id = pl.coalesce("job_id", "raw_job_id")
    is_same_job = (own_id == own_id.shift()) & (pl.col("source_line") > pl.col("source_line").shift())
    was_requeued = is_same_job & pl.col("known_state").shift().is_in(fields.REQUEUING)
    counted, slices = _amount("count"), _amount("slices")
    columns = {
        **{column: name(field) for column, field in _NAMES.items()},
        **times,
        "time_basis": pl.when(pl.any_horizontal(time.is_not_null() for time in times.values())).then(
            pl.when(is_zoned).then(pl.lit("UTC")).otherwise(pl.lit("local"))
        ),
        "state": pl.col("known_state"),
        "exit_code": pl.when(is_finished).then(pl.col("exitcode").str.extract(r"^([0-9]{1,5}:[0-9]{1,3})$")),
        "num_gpus": pl.when(slices.is_null() | (counted > slices)).then(counted - slices.fill_null(0)),
        "mig_slices": slices,
        "gpu_shards": _amount("shards"),
        "gpu_model": pl.coalesce(f"{field}_type" for field in _GPU_LISTS),
        "runtime_seconds": pl.coalesce("seconds", pl.when(is_finished & (lasted >= 0)).then(lasted)),
        "follows_requeue": (~is_finished & was_requeued).fill_null(False),
        "fault": _fault(),
    }
    kept = pl.col("job_id", "raw_job_id", "num_nodes", "energy_joules", "is_finished")
    return [_LINEAGE, kept, *(value.alias(column) for column, value in columns.items())]
