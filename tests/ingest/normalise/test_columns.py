"""Anyone's columns, and the options that explain them."""

import pytest

from ingest.errors import SourceError
from tests.ingest.normalise.reading import read_text
from tests.support import EXAMPLES, one, run, write_rows
from warehouse import TunehouseError, UsageError

THEIRS = "Net,Cards,Throughput\nm,8,100\n"


def test_unknown_columns_are_kept_and_ingest_says_where(load, warehouse):
    row = run() | {"Activation Checkpointing": "full", "lr": "1e-05", "rank": "8.0", "final loss": "0.5"}
    notes = "\n".join(load([row]).note_lines())
    assert "settings, which tell configurations apart: Activation Checkpointing, lr, rank" in notes
    assert "extra: final loss" in notes
    assert one(warehouse, "SELECT settings, extra FROM runs") == (
        {"activation_checkpointing": "full", "lr": "1e-05", "rank": "8"},
        {"final_loss": "0.5"},
    )


def test_map_overrides_where_a_column_goes(parse):
    found = parse([run(optimizer="adam", seed=1)], map={"optimizer": "extra", "seed": "settings"})
    assert one(found, "SELECT settings, extra FROM runs") == ({"seed": "1"}, {"optimizer": "adam"})


def test_a_bare_throughput_is_never_guessed(load):
    with pytest.raises(TunehouseError) as refusal:
        load("model,gpus,throughput,colour\nm,8,100,red\n")
    for expected in (
        "gpus (num_gpus)",
        "colour",
        "throughput=tokens_per_second ",
        "=tokens_per_second_per_gpu",
    ):
        assert expected in str(refusal.value)


def test_a_bare_memory_is_kept_aside(load, warehouse):
    assert "a size or a share" in "".join(load([run(memory=61)]).note_lines())
    assert one(warehouse, "SELECT peak_memory_gib, gpu_memory_peak_pct, extra['memory'] FROM runs") == (
        None,
        None,
        "61",
    )


def test_two_columns_for_one_number_are_refused(load):
    with pytest.raises(TunehouseError, match="both mean tokens_per_second"):
        load("model,tokens_per_second,tokens_per_second\nm,1,2\n")


def test_set_fills_only_what_the_file_lacks(parse):
    found = parse(
        [run(dtype="fp16"), run(dtype="")], set={"dtype": "bfloat16", "num_nodes": "2", "fabric": "ib"}
    )
    assert found.sql("SELECT dtype, num_nodes, settings['fabric'] FROM runs ORDER BY 1").rows() == [
        ("bf16", 2, "ib"),
        ("fp16", 2, "ib"),
    ]


@pytest.mark.parametrize(
    "options", [{"set": {"num_gpus": "eight"}}, {"map": {"x": "tokens"}}, {"timezone": "Mars"}]
)
def test_a_wrong_option_is_wrong_usage(load, warehouse, options):
    with pytest.raises(UsageError):
        load([run()], **options)
    assert warehouse.history() == []


@pytest.mark.slow
def test_options_are_remembered_for_a_folders_new_files(warehouse, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text(THEIRS)
    warehouse.ingest(
        tmp_path / "in", map={"Net": "model", "Cards": "num_gpus", "Throughput": "tokens_per_second"}
    )
    (tmp_path / "in/b.csv").write_text(THEIRS.replace("100", "200"))
    assert warehouse.ingest().added == {"runs": 1}
    assert one(warehouse, "SELECT sum(tokens_per_second), min(num_gpus) FROM runs") == (300, 8)


@pytest.mark.slow
def test_options_beside_the_data(warehouse, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/tunehouse.toml").write_text(
        '[map]\nNet = "model"\nThroughput = "tokens_per_second"\n[set]\nframework_version = 2.10\n'
        '[files."b*.csv".set]\ngpu_model = "l40s"\n'
    )
    (tmp_path / "in/a.csv").write_text(THEIRS)
    (tmp_path / "in/b.csv").write_text(THEIRS)
    assert not warehouse.ingest(tmp_path / "in").skipped
    assert warehouse.sql("SELECT framework_version, gpu_model FROM runs ORDER BY 2").rows() == [
        ("2.10", "L40S"),
        ("2.10", None),
    ]


@pytest.mark.slow
def test_new_options_replace_the_earlier_reading(warehouse, tmp_path):
    path = write_rows(tmp_path / "r.csv", [run()])
    warehouse.ingest(path, set={"dtype": "fp16"})
    warehouse.ingest(path, set={"dtype": "bf16"})
    assert warehouse.ingest(path).unchanged
    assert one(warehouse, "SELECT dtype FROM runs") == "bf16"
    warehouse.ingest(path, reset_options=True)
    assert one(warehouse, "SELECT dtype FROM runs") is None


def test_a_file_without_a_header(parse):
    found = parse("m,8,100\nn,4,50\n", columns="model,num_gpus,tokens_per_second")
    assert found.sql("SELECT model, source_line FROM runs ORDER BY 1").rows() == [("m", 1), ("n", 2)]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_our_own_export_of_runs_adds_nothing(cli, warehouse, tmp_path, form):
    warehouse.ingest(
        EXAMPLES / "finetuning.csv", write_rows(tmp_path / "r.csv", [run(loss=2, optimizer="adam")])
    )
    cli("sql", "FROM runs", "--output", tmp_path / f"export.{form}")
    result = warehouse.ingest(tmp_path / f"export.{form}")
    assert (result.rows_loaded, result.rows_duplicate) == (0, 101)


def test_a_throughput_per_gpu_is_never_offered_as_the_jobs(load):
    with pytest.raises(TunehouseError, match=r"tokens or samples; to use it, give --map [^-]*_per_gpu'\.\n"):
        load("model,gpus,throughput per GPU\nm,8,100\n")


def test_a_setting_called_mean_is_no_totals_row(parse):
    found = parse("pooling,model,tokens_per_second\nmean,m,1\nsum,m,2\nSum,,3\n")
    assert one(found, "SELECT count(*), sum(tokens_per_second) FROM runs") == (2, 3)


@pytest.mark.parametrize(
    ("headers", "cells", "options", "step", "runtime"),
    [
        ("step_time_min", "1.5", {}, None, None),
        ("step_time,step_time_min", "2,1.5", {}, 2, None),
        ("Step time (min),Step time (max)", "1.5,2", {}, None, None),
        ("runtime_min,runtime_max", "50,70", {}, None, None),
        ("runtime_min,runtime_max", "50,70", {"map": {"runtime_min": "runtime_seconds"}}, None, 50),
        ("Step time (min),runtime_min", "1.5,50", {}, 90, 3000),
        ("step_time_in_min", "1.5", {}, 90, None),
    ],
)
def test_a_minimum_is_not_minutes(parse, headers, cells, options, step, runtime):
    found = parse(f"model,tokens_per_second,{headers}\nm,10,{cells}\n", **options)
    assert one(found, "SELECT step_seconds, runtime_seconds FROM runs") == (step, runtime)


@pytest.mark.parametrize(
    ("header", "column", "expected"),
    [
        ("Time (days)", "runtime_seconds", 172_800),
        ("Step (µs)", "step_seconds", 0.000002),
        ("Rate (M tok/s)", "tokens_per_second", 2_000_000),
        ("Rate (K)", "tokens_per_second", 2_000),
        ("Step (ns)", "step_seconds", 2e-9),
        ("Draw (mW)", "gpu_power_avg_watts", 0.002),
        ("Held (KiB)", "peak_memory_gib", 2 / 1024 / 1024),
        ("Held (TiB)", "peak_memory_gib", 2048),
        ("Rate (tokens per minute)", "tokens_per_second", 1 / 30),
        ("Rate (B tokens/day)", "tokens_per_second", 23_148.148),
        ("Rate (tok/h/GPU)", "tokens_per_second_per_gpu", 1 / 1800),
    ],
)
def test_the_unit_of_a_mapped_header_is_converted(parse, header, column, expected):
    found = parse(f"model,samples_per_second,{header}\nm,1,2\n", map={header: column})
    assert one(found, f"SELECT {column} FROM runs") == pytest.approx(expected)
    assert "unconverted" not in found.said


@pytest.mark.parametrize("unit", ["mean", "words/s"])
def test_an_unknown_unit_of_a_mapped_header_is_pointed_out(parse, unit):
    found = parse(f"model,Rate ({unit})\nm,2\n", map={f"Rate ({unit})": "tokens_per_second"})
    assert one(found, "SELECT tokens_per_second FROM runs") == 2
    assert f'unconverted: "{unit}" is not a known unit' in found.said


def test_an_abbreviated_accumulation_is_no_accuracy(parse):
    found = parse([run(grad_acc=4)])
    assert one(found, "SELECT grad_accum, extra FROM runs") == (4, {})


def test_a_set_value_is_read_like_a_cell(parse):
    given = {
        "runtime_minutes": "5",
        "step_seconds": "2,500",
        "measured_at": "03/04/2026 12:00",
        "fast_kernels": "[true, true]",
        "dtype": "n/a",
    }
    found = parse([run()], set=given, decimal=",", date_order="dmy", timezone="Europe/Berlin")
    columns = "runtime_seconds, step_seconds, measured_at::TEXT, fast_kernels, dtype"
    assert one(found, f"SELECT {columns} FROM runs") == (
        300,
        2.5,
        "2026-04-03 10:00:00",
        "['True', 'True']",
        None,
    )


def test_given_columns_settle_the_separator(parse):
    found = parse("m;1,5;100,5\n", columns="model,step_seconds,tokens_per_second")
    assert one(found, "SELECT step_seconds, tokens_per_second FROM runs") == (1.5, 100.5)


def test_columns_named_like_those_of_our_export(parse):
    found = parse([run(run_id=1, source_id=2, extra="hello")])
    assert one(found, "SELECT extra FROM runs") == {"run_id": "1", "source_id": "2", "extra": "hello"}


def test_a_global_throughput_is_the_rate_that_its_unit_names(tmp_path):
    found = read_text(tmp_path, "model,Global throughput (samples/sec)\nm,11.5\n")
    assert found.rows("samples_per_second") == [11.5]


@pytest.mark.parametrize(
    ("header", "advised", "not_advised"),
    [
        ("Cluster throughput (samples/sec)", "=samples_per_second", "=tokens_per_second"),
        ("Speed", "samples_per_second or step_seconds", None),
        ("Cluster throughput (tokens/sec)", "=tokens_per_second_per_gpu", "samples_per_second"),
    ],
)
def test_the_advice_for_a_rate_follows_its_unit(tmp_path, header, advised, not_advised):
    with pytest.raises(SourceError) as refusal:
        read_text(tmp_path, f"model,gpus,{header}\nm,8,11.5\n")
    assert advised in str(refusal.value)
    assert not_advised is None or not_advised not in str(refusal.value)


def test_seconds_and_peaks_do_not_keep_repeats_apart(tmp_path):
    header = "model,tokens_per_second,wall_sec,sec_per_epoch,peak_gpu_mb,wandb,bucket_mb"
    found = read_text(tmp_path, f"{header}\nm,100,8.5,2.5,902,calm-sea-1,25\n")
    assert "tell configurations apart: bucket_mb." in found.said
