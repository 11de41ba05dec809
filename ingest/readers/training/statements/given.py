"""The rows of `trainer_logs` for some files: their readings, and what the user says of each file."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from ingest.normalise.rows.set_values import fill, split_given
from ingest.options import Options
from ingest.readers.training.statements.logged_run import LoggedRun, digest, stored
from ingest.readers.training.trainer import Facts
from ingest.records import Batch
from ingest.vocabulary.tpu import chips_per_slice, parse_slice, two_device_tpu


def slice_facts(options: Options) -> Facts:
    """`v6e-32` names one slice, of which an elastic run has several. `4x v6e-32` names them all."""
    name = split_given("runs", options.set)[0].get("gpu_model", "")
    if (found := parse_slice(name)) is None:
        return {}
    one = chips_per_slice(name)
    return {"gpu_model": found[0], "chips_per_slice": one, "num_gpus": found[1] if found[1] != one else None}


def _in_chips(run: Facts, given_model: str | None) -> Facts:
    """JAX counts devices, of which some chips are two."""
    model = run.get("gpu_model") or given_model
    if not (model or run.get("num_gpus")):
        return run
    if (tpu := two_device_tpu(model or "")) is None:
        return run | {"devices_per_chip": 1}
    halved = {name: math.ceil(run[name] / 2) for name in ("num_gpus", "chips_per_slice") if run.get(name)}
    return run | halved | {"gpu_model": tpu, "devices_per_chip": 2}


def readings(runs: list[LoggedRun], paths: Mapping[str, str], options: Options) -> Iterator[Batch]:
    """`paths` are by the source's id.

    `--set` and `--override` are rows of their own, since what one file is given may lose to what another says.
    """
    given = {
        "set": replace(options, override={}),
        "override": replace(options, set=options.override, override={}),
    }
    every = options.then(given["override"])
    model = (split_given("runs", every.set)[0] | slice_facts(every)).get("gpu_model")
    # Equal readings of two files are both stored: where a file lies says which run it is of.
    # One with records is stored once for all versions of its file.
    keys = {source_id: digest([path, options.as_json]) for source_id, path in paths.items()}
    counts = Counter(run.source_id for run in runs if run.form != "bar")
    rows = [
        (_in_chips(run.summary(), model) if run.trainer.counts_devices else run.summary())
        | {"path_key": keys[str(run.source_id)] if run.n_records else digest(run.source_id)}
        | {"is_only_run": counts[run.source_id] == 1}
        for run in runs
    ]
    if not rows:
        return
    yield Batch("trainer_logs", stored(rows))
    for origin, values in given.items():
        if values.set:
            own = slice_facts(values) | {"origin": origin, "log_form": origin, "source_line": 1}
            own["first_chain"] = digest(sorted(values.set.items()))
            flags = [own | {"source_id": source_id, "path_key": digest(source_id)} for source_id in counts]
            frame: pl.DataFrame = fill(stored(flags), "trainer_logs", values)
            yield Batch("trainer_logs", frame)
