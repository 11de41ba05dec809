import shlex
from datetime import datetime

import pytest
from click.testing import CliRunner

from tests.queries.recordings import write_recording
from tests.support import run, write_rows
from warehouse import Warehouse
from warehouse.cli import cli

pytestmark = pytest.mark.slow


def row(name, rate, model="m", batch=4, **more):
    return run(run_name=name, model=model, tokens_per_second=rate, batch_size=batch, **more)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("what_to_try")
    rows = [
        row("slow", 1000, compile="false", kernels="a", peak_memory_gib=60),
        row("compiled", 1200, compile="true", kernels="a"),
        row("too-large", None, batch=8, compile="false", kernels="a", failure_reason="out of memory"),
        *(
            row(
                f"other-{length}-{kernels}",
                rate,
                seq_len=length,
                compile="false",
                kernels=kernels,
                peak_memory_gib=memory,
            )
            for length in (128, 256)
            for kernels, rate, memory in (("a", 100, 10), ("b", 110, 11), ("hungry", 200, 20), ("c", 90, 10))
        ),
        row("other-large", 150, batch=8, seq_len=128, compile="false", kernels="a", peak_memory_gib=10),
        row("alone", 1000, "n", framework="own"),
        row("small", 9000, "llama3.2-1b", 1, dtype="bf16", gradient_checkpointing="true", peak_memory_gib=20),
    ]
    write_rows(folder / "table.csv", rows)
    saves = {step: f"Saving model checkpoint to out/checkpoint-{step - 1}" for step in (6, 11)}
    seconds = [*[1] * 4, 3, *[1] * 4, 3, *[1] * 4, 7, *[1] * 5]
    command = ["python", "my train.py", "--save_steps={save_steps}"]
    write_recording(
        folder / "paused", datetime(2026, 3, 1), seconds, events=saves, command=command, save_steps="5"
    )
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(folder)
    return warehouse


def advice(runs, name):
    return [
        (change, round(gain, 1), basis)
        for change, gain, basis, *_ in runs.query("what_to_try", run=name).rows()
    ]


def test_what_pairs_show_to_be_faster_and_still_fits(runs):
    """The larger batch is faster elsewhere, but failed here. `hungry` would need 120 GiB."""
    assert advice(runs, "slow") == [
        ("compile false → true", 20, "measured on this configuration"),
        ("kernels a → b", 10, "2 matched pairs"),
    ]


def test_no_evidence_no_advice(runs):
    assert advice(runs, "alone") == []
    nothing, no_mfu = runs.notes("what_to_try", run="alone")
    assert (nothing[:22], no_mfu) == ("Nothing that is known ", "It has no MFU, since dtype is unknown.")
    assert runs.notes("what_to_try", run="too-large") == ["It did not run: out of memory."]


def test_the_planner_advises_as_it_predicts(runs):
    rows = {row["name"]: row for row in runs.query("what_to_try", run="small").to_dicts()}
    assert rows.keys() >= {"micro_batch_size", "gradient_checkpointing"}
    job = {"model": "llama3.2-1b", "method": "full", "gpu_model": "H100-SXM", "num_gpus": 1, "seq_len": 1024}
    (predicted,) = runs.query(
        "predict", **job, batch_size=1, setting="gradient_checkpointing=false"
    ).to_dicts()
    assert rows["gradient_checkpointing"]["gain_pct"] == pytest.approx(
        100 * predicted["tokens_per_second"] / 9000 - 100
    )
    assert predicted["fit_verdict"] == "fits"


def test_its_own_pauses_and_the_commands_that_test_them(runs, tmp_path):
    assert advice(runs, "paused") == [
        ("end its 1 stall; see the question stalls", 30, "its steps lost 6.00 s"),
        ("save less often", 20, "its steps lost 4.00 s"),
    ]
    printed = [
        CliRunner().invoke(cli, ["run", "--dry-run", "--out", tmp_path, *shlex.split(command)[2:]]).stdout
        for command in runs.query("what_to_try", run="paused")["command"]
    ]
    assert printed == ["python 'my train.py' --save_steps=5\n" * 3, "python 'my train.py' --save_steps=200\n"]
