"""No secret or sample is stored or shown, and no answer or inference result becomes a run. The secrets are made up."""

import json
import pickle
import shutil
import zipfile
from argparse import Namespace

import polars as pl
import pytest

from ingest.errors import SourceError
from ingest.normalise.layout.columns import plan_columns
from ingest.normalise.layout.not_measured import is_answer
from ingest.options import Options
from tests.support import FIXTURES, ROOT, read_rows, run, write_rows
from warehouse import Warehouse

HUB = "hf_" + "opensesame" * 4
PRIVATE = {"hub_token": HUB, "db_password": "opensesame", "uri": "https://me:opensesame@mlflow.example"}


def files_that_hold(folder, word):
    def text(path):
        return pl.read_parquet(path).write_json() if path.suffix == ".parquet" else str(path.read_bytes())

    return [path.name for path in folder.rglob("*") if path.is_file() and word in text(path)]


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    shutil.copytree(FIXTURES / "sweeps/defaults/outputs/trl-full", tree := folder / "in")
    arguments = Namespace(per_device_train_batch_size=2, db_pass="opensesame", DB_PWD="opensesame")
    with zipfile.ZipFile(tree / "training_args.bin", "w") as archive:
        archive.writestr("training_args/data.pkl", pickle.dumps(arguments, protocol=2))
    (tree / "latest-run").symlink_to("gone")
    rows = [run(**PRIVATE, prompt="say opensesame", tokenizer="gpt2", num_gpus=n) for n in (8, "eight", HUB)]
    write_rows(tree / "sweep.csv", rows)
    with open(tree / "sweep.csv", "a") as file:
        file.write("m,opensesame\n")
    (tree / "sweep.jsonl").write_text(
        "".join(json.dumps(row | {"model": "j"}) + "\n" for row in rows) + '{"password": "opensesame", }\n'
    )
    pl.DataFrame([rows[0] | {"model": "p"}]).write_parquet(tree / "sweep.parquet")
    (tree / "page.md").write_text(
        "|model|step time (s)|API key|\n|-|-|-|\n|d|2|opensesame|\n|d|opensesame|\n"
    )
    sample = {"model": "g", "prompt": "opensesame", "response": "opensesame", "tokens_per_second": 85}
    (tree / "samples.jsonl").write_text(f"{json.dumps(sample)}\n" * 2)
    write_rows(tree / "latency.csv", [{"model": "g", "ttft_ms": 9, "tokens_per_second": 85}])
    write_rows(tree / "inference.csv", [{"model": "g", "gpu": "L4", "tokens_per_second": 85}])
    warehouse = Warehouse(folder / "warehouse")
    result = warehouse.ingest(tree, tree / "page.md", set={"wandb_key": "opensesame"})
    warehouse.exclude(warehouse.sql("SELECT min(run_id) FROM runs").item(), reason=f"It ran with {HUB}")
    return warehouse, result


@pytest.mark.slow
def test_no_format_brings_a_secret_into_the_store_or_a_message(loaded):
    warehouse, result = loaded
    assert files_that_hold(warehouse.path, "opensesame") == []
    assert "opensesame" not in "".join([*result.note_lines(True), *result.problem_lines()])
    assert (result.rows_rejected, result.failed) == (7, {})


def test_a_file_whose_path_holds_a_secret_is_refused(warehouse, tmp_path):
    for name in ("token=word", f"hub={HUB},lr=1", "api_key=opensesame1opensesame2"):
        (tmp_path / "in" / name).mkdir(parents=True)
        write_rows(tmp_path / "in" / name / "runs.csv", [run()])
    result = warehouse.ingest(tmp_path / "in", tmp_path / f"in/hub={HUB},lr=1")
    assert [file.path for file in result.files] == [str(tmp_path / "in/token=word/runs.csv")]
    assert sorted(path.removeprefix(f"{tmp_path}/in/") for path in result.failed) == [
        "api_key=[withheld]/runs.csv",
        "hub=[withheld],lr=1",
        "hub=[withheld],lr=1/runs.csv",
    ]
    assert files_that_hold(warehouse.path, "opensesame") == []


def test_the_runs_and_their_other_settings_stay(loaded):
    rows = loaded[0].sql("SELECT model, settings['tokenizer'] FROM runs WHERE length(model) = 1 ORDER BY 1")
    assert rows.rows() == [("d", None), ("j", "gpt2"), ("m", "gpt2"), ("p", "gpt2")]


def test_results_of_inference_are_no_runs(loaded):
    kinds = loaded[1].skipped_kinds
    names = [path.rpartition("/")[2] for path, kind in kinds.items() if "inference" in kind]
    assert sorted(names) == ["inference.csv", "latency.csv", "samples.jsonl"]


def test_no_answer_and_no_worked_out_view_passes_for_a_table():
    taken = []
    for line in (ROOT / "tests/project/public_names.txt").read_text().splitlines():
        thing, _, columns = line.partition(":")
        if thing.startswith("answer") or thing in ("view run_metrics", "view configs", "view scaling"):
            try:
                taken += (
                    [thing]
                    if not is_answer(columns.split()) and plan_columns(columns.split(), Options(), None, ())
                    else []
                )
            except SourceError as error:
                # Any other refusal tells the user how to load it.
                taken += [thing] if "--map" in str(error) and "too few" not in str(error) else []
    assert taken == []


@pytest.mark.slow
def test_predictions_stay_out_and_results_added_to_next_runs_come_in_clean(cli, warehouse, tmp_path):
    (tree := tmp_path / "in").mkdir()
    measured = [
        run(
            model="llama3.1-8b",
            method="lora",
            num_gpus=n,
            batch_size=4 * n,
            tokens_per_second=9000 * n,
            dtype="bf16",
        )
        for n in (1, 2, 4)
    ]
    warehouse.ingest(write_rows(tree / "results.csv", measured).parent)
    for form in ("csv", "json", "md", "parquet"):
        job = ("model=llama3.1-70b", "method=lora", "seq_len=2048", "tokens=2B")
        assert cli("query", "recommend", *job, "-o", tree / f"options.{form}").exit_code == 0
    cli("query", "next_runs", "budget_gpu_hours=50", "-o", tree / "to_do.csv")
    first, *others = read_rows(tree / "to_do.csv")
    write_rows(tree / "done.csv", [first | {"tokens_per_second": 1234}, *others])

    result = warehouse.ingest()
    assert (list(result.skipped_kinds.values()), result.needs_attention) == (
        ["answers of Tunehouse"] * 5,
        False,
    )
    new = warehouse.sql(
        "SELECT tokens_per_second, num_gpus, dtype, settings::TEXT || extra::TEXT FROM runs "
        "WHERE tokens_per_second IS NULL OR tokens_per_second % 9000 <> 0"
    ).rows()
    assert others
    assert [row[:3] for row in new] == [(1234, int(first["num_gpus"]), "bf16")]
    assert not any(name in new[0][3] for name in ("place", "reason", "usd", "hours", "verdict", "setup"))
