"""Cells and headers that hold more than one value, in any format."""

import json

import polars as pl
import pytest
from pytest import approx

from ingest.errors import SourceError, UnrecognisedError, UsageError
from tests.ingest.normalise.reading import read, read_text

CARDS = {
    "8x A100": ("A100", 8),
    "8xH100": ("H100-SXM", 8),
    "1 x A100 80GB": ("A100-SXM-80GB", 1),
    "on 256 H100s": ("H100-SXM", 256),
    "4×L4": ("L4", 4),
    "2 L40s": ("L40S", 2),
    "4090 x 2": ("RTX-4090", 2),
    "RTX 4090": ("RTX-4090", None),
    "MI300X x8": ("MI300X", 8),
    "A100-PCIE-40GB*4": ("A100-PCIe-40GB", 4),
    "2 nodes x 8 H200": ("H200", 16),
    "8x 80GB A100": ("A100-SXM-80GB", 8),
    "H200 (8)": ("H200", 8),
    "A40 GPU": ("A40", None),
    "16 x Ascend 910B": ("Ascend 910B", 16),
    "2x v5e-256": ("TPU-v5e", 512),
    "RTX 3090 Ti": ("RTX 3090 Ti", None),
    "NVIDIA A100-SXM4-80GB MIG 3g.40gb": ("NVIDIA A100-SXM4-80GB MIG 3g.40gb", None),
}


def table(form, folder, rows):
    if form == "parquet":
        pl.DataFrame(rows).write_parquet(folder / "t.parquet")
        return read(folder / "t.parquet")
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    texts = {
        "csv": pl.DataFrame(rows).write_csv(),
        "jsonl": "".join(json.dumps(row) + "\n" for row in rows),
        "md": "\n".join(
            f"| {' | '.join(line)} |" for line in [lines[0], ["---"] * len(lines[0]), *lines[1:]]
        ),
    }
    return read_text(folder, texts[form], f"t.{form}")


every_format = pytest.mark.parametrize("form", ["csv", "jsonl", "md", "parquet"])


@every_format
@pytest.mark.parametrize("header", ["GPU", "Hardware"])
def test_a_count_beside_its_card(tmp_path, form, header):
    found = table(form, tmp_path, [{"model": "m", header: card, "tokens/s/GPU": "5"} for card in CARDS])
    assert found.rows("gpu_model, num_gpus") == list(CARDS.values())


@every_format
def test_a_unit_in_the_cell_chooses_the_column(tmp_path, form):
    speeds = ["17.13 samp/s", "9.6s/it", "2.5 it/s", "3.1k tok/s/GPU", "850 ± 3 ms/step", "OOM"]
    found = table(form, tmp_path, [{"model": "m", "Training speed": speed} for speed in speeds])
    assert found.rows("samples_per_second, step_seconds, tokens_per_second_per_gpu, failure_reason") == [
        (17.13, None, None, None),
        (None, 9.6, None, None),
        (None, 0.4, None, None),
        (None, None, 3100, None),
        (None, 0.85, None, None),
        (None, None, None, "out of memory"),
    ]


@every_format
def test_a_table_with_only_runtime_and_memory(tmp_path, form):
    cells = [("1:02:03", "16 * 60GiB"), ("1h 30m", "512 MiB"), ("2 min", ""), ("OOM", "OOM")]
    rows = [{"model": "m", "Training time": time, "VRAM usage": memory} for time, memory in cells]
    assert table(form, tmp_path, rows).rows("runtime_seconds, peak_memory_gib, num_gpus, is_valid") == [
        (3723, 60, 16, True),
        (5400, 0.5, None, True),
        (120, None, None, True),
        (None, None, None, False),
    ]


@every_format
def test_each_rate_column_is_a_run(tmp_path, form):
    row = {
        "model": "m",
        "8x H200 tokens/s": "900",
        "8x H200 peak memory (GiB)": "70",
        "4x L40S tokens/s": "100",
    }
    found = table(form, tmp_path, [row, row | {"model": "n", "4x L40S tokens/s": ""}])
    assert sorted(found.rows("model, gpu_model, num_gpus, tokens_per_second, peak_memory_gib")) == [
        ("m", "H200", 8, 900, 70),
        ("m", "L40S", 4, 100, None),
        ("n", "H200", 8, 900, 70),
    ]


@every_format
def test_a_column_of_speeds_under_a_label_is_a_run(tmp_path, form):
    found = table(form, tmp_path, [{"model": "m", "GPU": "A10", "LoRA": "3000 tok/s", "Ours": "2 s/it"}])
    assert found.rows("method, settings, tokens_per_second, step_seconds") == [
        ("lora", "{}", 3000, None),
        (None, '{"variant":"Ours"}', None, 2),
    ]


def test_a_row_of_empty_places_is_rejected(tmp_path):
    found = read_text(tmp_path, "model,H200 tokens/s,L40S tokens/s\nm,,\n,,\nn,5,\n")
    assert (found.rows("model"), found.rows("source_line", "rejects")) == (["n"], [2])


def test_samples_per_gpu_become_the_jobs(tmp_path):
    found = read_text(tmp_path, "model,num_gpus,samples/s/GPU\nm,8,2.5\nn,,2.5\n")
    assert (found.rows("samples_per_second"), found.rows("source_line", "rejects")) == ([20], [3])


def test_unknown_labels_are_variants_but_statistics_are_no_runs(tmp_path):
    found = read_text(tmp_path, "model,eager_step_time_ms,compiled_step_time_ms\nm,900,600\n")
    assert found.rows("settings, step_seconds") == [
        ('{"variant":"eager"}', 0.9),
        ('{"variant":"compiled"}', 0.6),
    ]
    with pytest.raises(SourceError, match="lacks tokens_per_second"):
        read_text(tmp_path, "model,num_gpus,min step time,max step time\nm,1,1,2\n")


def test_a_speed_without_a_unit_is_rejected_and_no_failure(tmp_path):
    found = read_text(tmp_path, "model,num_gpus,speed\na,1,5 it/s\nb,1,7\n")
    assert found.rows("model") == ["a"]
    assert "no unit" in found.rows("reason", "rejects")[0]


def test_what_stands_beside_a_name_is_split_off_or_refused(tmp_path):
    text = """model,gpu,precision,tokens_per_second
Llama 3 8B (LoRA),H200,FP8 (delayed),1
my model (v2),H200 (liquid cooled),BF16/FP8,1
m,4x A100 + 4x H100,bf16,1
m,A100/H100,bf16,1
"""
    found = read_text(tmp_path, text)
    assert found.rows("model, method, gpu_model, dtype, settings") == [
        ("llama3-8b", "lora", "H200", "fp8", '{"qualifier":"delayed"}'),
        ("my model (v2)", None, "H200", None, '{"qualifier":"liquid cooled, BF16/FP8"}'),
    ]
    assert found.rows("source_line", "rejects") == [4, 5]


def test_a_stated_count_stays_and_one_nodes_is_not_the_jobs(tmp_path):
    found = read_text(
        tmp_path, "model,gpu,gpus,nodes,tgs\nm,8x H200,64,8,1\nm,8x H200,,4,1\nm,8x H200,,1,1\n"
    )
    assert found.rows("num_gpus") == [64, None, 8]


def test_a_fraction_is_told_from_a_percentage_by_its_column(tmp_path):
    assert read_text(tmp_path, "model,mfu\na,0.45\nb,0.5\n").rows("reported_mfu_pct") == approx([45, 50])
    assert read_text(tmp_path, "model,mfu\na,0.45\nb,50\n").rows("reported_mfu_pct") == [0.45, 50]


def test_a_loss_shows_the_decimal_mark_of_the_rates(tmp_path):
    assert read_text(tmp_path, 'model,loss,tgs\nm,1.65,"5,762"\n').rows("tokens_per_second_per_gpu") == [5762]


def test_a_column_from_part_of_another(tmp_path):
    text = "name,num_gpus,tgs\nqwen3-8b_zero2,8,5\n_zero3,8,6\n"
    found = read_text(tmp_path, text, extract={"model": "name:^([^_]+)", "zero_stage": r"Name:zero(\d)"})
    assert found.rows("model, settings") == [("qwen3-8b", '{"zero_stage":"2"}')]
    assert "--extract" in found.rows("reason", "rejects")[0]
    with pytest.raises(UsageError, match="not a regular expression"):
        read_text(tmp_path, text, extract={"model": "name:("})


def test_override_outweighs_the_cells(tmp_path):
    text = "model,num_gpus,optimizer,tgs\nm,eight,sgd,5\n"
    found = read_text(tmp_path, text, override={"num_gpus": "8", "optimizer": "adam"})
    assert found.rows("num_gpus, settings") == [(8, '{"optimizer":"adam"}')]


def test_only_figures_get_a_hint(tmp_path):
    text = (
        "model,tgs,deepspeed,power_limit,include_tokens_per_second,memory,memory_kind\nm,5,2,300,1,70,hbm\n"
    )
    hints = [line for line in read_text(tmp_path, text).said.splitlines() if "--map" in line]
    assert [hint.split('"')[1] for hint in hints] == ["memory"]


def test_steps_are_no_runs(parse):
    steps = [{"step": 1, "loss": 2.5, "lr": 1e-5, "throughput": 9}, {"step": 2, "loss": 2.4}]
    for name, text in (("a.json", json.dumps(steps)), ("a.jsonl", "\n".join(map(json.dumps, steps)))):
        with pytest.raises(UnrecognisedError, match=r"unknown trainer|lists steps") as refusal:
            parse(text, name, set={"model": "m"})
        assert "--map" not in str(refusal.value)
    log = "iteration,train_loss,tokens_per_second,batch_size\n1,2.5,100,8\n2,2.4,101,8\n"
    assert parse(log, "a.csv", set={"model": "m"}).rows("model") == []


def test_json_lines_are_valid_whatever_their_length(tmp_path):
    line = json.dumps({"model": "m", "tgs": 5, "notes": "x" * 300_000})
    assert read_text(tmp_path, f"{line}\n{line}\n", "a.jsonl").rows("source_line") == [1, 2]
    with pytest.raises(UnrecognisedError, match="array"):
        read_text(tmp_path, '[{"role": "user"}]\n[{"role": "user"}]\n', "a.jsonl")
