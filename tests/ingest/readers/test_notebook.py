"""Synthetic notebooks, in the form that Jupyter and Trainer's widget save. All go in one ingest."""

import json

import pytest

from tests.ingest.test_private_and_unmeasured import files_that_hold
from warehouse import Warehouse

SMI = "|   0  Tesla T4                       Off |   00000000:00:04.0 Off |   0 |\n"
OOM = {"ename": "OutOfMemoryError", "evalue": "CUDA out of memory. opensesame", "traceback": ["opensesame"]}
SUMMARY = "TrainOutput(global_step=51, metrics={'train_runtime': 206.0, 'train_loss': 1.2, 'epoch': 1.0})"


def cell(source, *outputs):
    outputs = [{"text": output.splitlines(True)} if isinstance(output, str) else output for output in outputs]
    return {"cell_type": "code", "source": [f"{source}  # opensesame"], "outputs": outputs}


def widget(label, loss, steps=(10, 20)):
    rows = "".join(f"<tr>\n<td>{step}</td>\n<td>{loss + 1 / step}</td></tr>" for step in steps)
    table = f"<table><tr><th>Step</th>\n<th>Training Loss</th></tr>{rows}</table>"
    return {"data": {"text/html": [f"<div><progress></progress>\n[{label}]</div>", table]}}


def train(*outputs, call="trainer.train()"):
    return cell(call, *outputs)


# The widget's clock starts after the first step: 51 steps in 200 s are 4 s each.
WHOLE = "51/51 03:20, Epoch 1/1"
COLUMNS = "step_seconds, runtime_seconds, gpu_model, num_gpus, peak_memory_gib, failure_reason"
RIGHT = {
    "summary": (
        [
            cell("!nvidia-smi", SMI),
            train(widget(WHOLE, 1), {"data": {"text/plain": SUMMARY}}),
            cell("ask()", "opensesame"),
        ],
        [(4, 206, "T4", 1, None, None)],
    ),
    "later_cells": (
        [
            cell("show()", "GPU = NVIDIA L4. Max memory = 22.161 GB.\n"),
            train(widget(WHOLE, 2), call="stats = trainer.train()"),
            cell("show()", "207.5 seconds used for training.\nPeak reserved memory = 7.9 GB.\n"),
        ],
        [(4, 207.5, "L4", None, 7.9, None)],
    ),
    "error_elsewhere": (
        [train(widget(WHOLE, 3)), cell("model.generate()", OOM)],
        [(4, 200, None, None, None, None)],
    ),
    "out_of_memory": (
        [train(widget("27/51 01:40 < 01:36, 0.25 it/s, Epoch 0.5/1", 4), OOM)],
        [(4, 100, None, None, None, "out of memory")],
    ),
    "resumed": (
        [train(widget("927/951 01:40 < 01:36, 0.25 it/s, Epoch 0.9/1", 5, (910, 920)))],
        [(4, 100, None, None, None, None)],
    ),
    "resumed_to_the_end": (
        [train(widget(WHOLE, 6, (50,)), call="trainer.train(resume_from_checkpoint=True)")],
        [(None, None, None, None, None, None)],
    ),
    "twice": (
        [train(widget(WHOLE, 7)), train(widget("51/51 05:00, Epoch 1/1", 8))],
        [(4, 200, None, None, None, None), (6, 300, None, None, None, None)],
    ),
    "shown_twice_among_printed_errors": (
        [
            train(
                widget("49/51 03:08 < 00:08, 0.25 it/s, Epoch 0.9/1", 10),
                "Error: Traceback (most recent call last):\nNameError: x\n",
                widget(WHOLE, 10),
            )
        ],
        [(4, 200, None, None, None, None)],
    ),
    "own_loop": (
        [
            cell("!nvidia-smi", SMI),
            cell("go()", "".join(f"step {n} loss 2.{n} dt 500ms\n" for n in (1, 2, 3, 4))),
        ],
        [(0.5, 2, "T4", 1, None, None)],
    ),
    "evaluation": ([cell("trainer.evaluate()", widget("51/51 03:20", 9))], []),
    "never_run": ([train()], []),
    "odd": ([7, {"outputs": [None, {"data": 3, "text": 4}], "source": None}], []),
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    (tree := tmp_path_factory.mktemp("notebooks") / "in").mkdir()
    for name, (cells, _) in RIGHT.items():
        (tree / f"{name}.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}, indent=1))
    (tree / "cut.ipynb").write_text((tree / "summary.ipynb").read_text()[:-99])
    warehouse = Warehouse(tree.parent / "warehouse")
    result = warehouse.ingest(tree)
    runs = warehouse.sql(
        f"SELECT path, {COLUMNS} FROM runs JOIN sources USING (source_id) ORDER BY source_line"
    )
    return warehouse, result, runs.rows()


@pytest.mark.parametrize("name", RIGHT)
def test_a_notebook_gives_its_runs(loaded, name):
    assert [run[1:] for run in loaded[2] if run[0].endswith(f"/{name}.ipynb")] == RIGHT[name][1]


def test_the_others_are_skipped_and_no_code_or_text_is_stored(loaded):
    warehouse, result, _ = loaded
    assert sorted(result.skipped_kinds.values()) == ["broken notebooks", *["notebooks without training"] * 3]
    assert (result.needs_attention, files_that_hold(warehouse.path, "opensesame")) == (False, [])
