"""Synthetic exports of an XL-ML dashboard."""

import json

import pytest

from ingest.schema.runs import CONFIGURATION
from tests.support import one, write_rows

pytestmark = pytest.mark.slow


def job(uuid, name="llama-nightly-v5p-16", status=0, day=1):
    stamp = f"2026-03-0{day} 04:05:06.5 UTC"
    return {"uuid": uuid, "timestamp": stamp, "owner": "a team", "job_name": name, "job_status": status}


def facts(kind, uuid, values):
    return [{"job_uuid": uuid, f"{kind}_key": key, f"{kind}_value": value} for key, value in values.items()]


def metadata(uuid, accelerator="v5p-16", **more):
    values = {
        "accelerator": accelerator,
        "num_slices": "2",
        "model_name/text_summary": "Llama-2-7B",
        "max_target_length/text_summary": "2048",
        "dtype/text_summary": "bfloat16",
        "hardware/text_summary": "tpu",
        "remat_policy/text_summary": "full",
        "checkpoint_dir/text_summary": f"gs://bucket/{uuid}",
        "run_id": f"scheduled-{uuid}",
    }
    return facts("metadata", uuid, values | more)


def metrics(uuid, rate=1000.5):
    values = {
        "perf/per_device_tokens_per_sec": rate,
        "perf/per_device_tflops_per_sec": 229.5,
        "learning/loss": 2.5,
    }
    return facts("metric", uuid, values)


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def load_all(warehouse, tmp_path):
    """The three tables of an export, in one ingest."""

    def load_all(jobs, metrics, metadata):
        tables = {"jobs": jobs, "metrics": metrics, "metadata": metadata}
        warehouse.ingest(*(write_rows(tmp_path / f"{name}.csv", rows) for name, rows in tables.items()))

    return load_all


@pytest.mark.parametrize(("order", "form"), [((0, 1, 2), list), ((2, 1, 0), json_lines)])
def test_three_files_make_a_run_in_any_order(load, warehouse, order, form):
    files = [[job("a")], metrics("a"), metadata("a")]
    for position in order:
        load(form(files[position]), f"{position}.data")
    columns = "model, gpu_model, num_gpus, seq_len, tokens_per_second, mfu_pct, settings_json, extra['learning/loss']"
    assert one(warehouse, f"SELECT {columns}, CAST(measured_at AS TEXT) FROM run_metrics") == (
        *("llama2-7b", "TPU-v5p", 16, 2048, 16008, 50),
        *('{"remat_policy":"full","test":"llama-nightly"}', "2.5", "2026-03-01 04:05:06.5"),
    )


def test_nights_are_repeats_and_a_missed_job_is_no_run(load_all, warehouse, cli, tmp_path):
    load_all(
        [job("a"), job("b", day=2), job("c", status=1, day=3), job("d", status=2)],
        [*metrics("a", 100), *metrics("b", 200), *metrics("z")],
        [row for uuid in "abc" for row in metadata(uuid)],
    )
    assert one(warehouse, "SELECT n_runs, n_valid, tokens_per_second_per_gpu FROM configs") == (3, 2, 150)
    states = warehouse.sql("SELECT job_uuid, state FROM xlml_jobs WHERE state <> 'run' ORDER BY 1").rows()
    assert states == [("d", "missed"), ("z", "waiting for its job row")]
    assert cli("check").exit_code == 0
    cli("remove", tmp_path / "metrics.csv")
    assert one(warehouse, "SELECT count(*), count(tokens_per_second_per_gpu) FROM runs") == (3, 0)


def test_a_joined_export_with_flags(load, warehouse):
    rows = [job("a") | row for row in facts("metric", "a", {"wps": 70, "Step time (ms)": 250})]
    load(
        rows, map={"wps": "tokens_per_second"}, set={"method": "pretrain", "gpu_model": "v6e-4", "team": "x"}
    )
    columns = "model, method, gpu_model, num_gpus, tokens_per_second, step_seconds, settings['team']"
    assert one(warehouse, f"SELECT {columns} FROM runs") == (
        "llama-nightly",
        "pretrain",
        "TPU-v6e",
        4,
        70,
        0.25,
        "x",
    )


def test_a_rate_per_core_becomes_one_per_chip(load_all, warehouse):
    load_all([job("a")], metrics("a", 100), metadata("a", "v3-8", num_slices="1"))
    assert one(warehouse, "SELECT num_gpus, tokens_per_second FROM run_metrics") == (4, 800)


def test_only_what_is_counted_in_devices_is_converted(load, warehouse):
    load([job("a")], set={"gpu_model": "tpu7x-8"})
    load(facts("metadata", "a", {"num_devices": "8"}))
    load(facts("metric", "a", {"perf/per_device_tokens_per_sec": 100, "tflops_per_gpu": 900}))
    assert one(warehouse, "SELECT num_gpus, tokens_per_second, tflops_per_gpu FROM run_metrics") == (
        4,
        800,
        900,
    )


def test_the_last_flags_count_when_an_export_has_grown(load, warehouse):
    load([job(uuid) for uuid in "abcdef"], "jobs.csv", set={"method": "lora"})
    load([job(uuid) for uuid in "abcdefg"], "jobs.csv", set={"method": "full"})
    assert warehouse.sql("SELECT method FROM runs")["method"].to_list() == ["full"] * 7


def test_bad_rows_are_rejected(parse):
    found = parse([job("a"), job("b", status=7), job(""), job("c", status="")])
    assert sorted(found.rows("source_line, column_name", "rejects")) == [
        (3, "job_status"),
        (4, "job_uuid"),
        (5, "job_status"),
    ]
    assert parse(facts("metric", "a", {"x": "fast", "y": "NaN"})).rejects() == [2]


def test_case_and_padding_do_not_count(load, warehouse):
    load([{name.upper(): f" {value} " for name, value in job("a").items()}])
    assert one(warehouse, "SELECT identifier, settings['test'], is_valid FROM runs") == (
        "a",
        "llama-nightly",
        True,
    )


def test_quantized_runs_on_machines_of_gpus_as_the_dashboard_records_them(load_all, warehouse):
    more = {"quantization/text_summary": "QuantizationType.TE_MXFP8", "hardware/text_summary": "gpu"}
    more |= {"hf_access_token/text_summary": "hf_" + "a" * 34, "dag_id": "nightly"}
    amounts = {"perf/per_device_tflops": 9000, "perf/per_device_tokens": 8192}
    nights = (
        metadata(uuid, "h100-80gb-8", **more, prev_start_date_success=f"2026-02-0{day} 04:00:00+00:00")
        for day, uuid in enumerate("ab", 1)
    )
    load_all(
        [job("a", "llama-2xh100-80gb-8"), job("b", "llama-2xh100-80gb-8", day=2), job("c")],
        [*metrics("a"), *metrics("b"), *facts("metric", "a", amounts)],
        [*next(nights), *next(nights), *metadata("c", quantization="")],
    )
    columns = "gpu_model, num_gpus, dtype, settings['test'], n_runs, tokens_per_second_per_gpu"
    assert warehouse.sql(f"SELECT {columns} FROM configs ORDER BY gpu_model").rows() == [
        ("H100-SXM", 16, "mxfp8", "llama", 2, 1000.5),
        ("TPU-v5p", 16, "bf16", "llama-nightly", 1, None),
    ]
    assert one(warehouse, "SELECT max(tflops_per_gpu) FROM runs") == 229.5
    assert "hf_aaa" not in str(warehouse.sql("FROM stored.xlml_metadata").rows())


def test_metadata_fills_each_column_of_a_configuration(load, warehouse):
    values = {column.name: {"text": "x", "int": 2, "bool": True}[column.type] for column in CONFIGURATION}
    load([job("a") | row for row in facts("metadata", "a", values)])
    assert warehouse.sql(f"SELECT {', '.join(values)} FROM runs").to_dicts() == [values]
