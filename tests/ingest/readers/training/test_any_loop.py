"""Logs of loops that have no reader of their own. All are synthetic, and go in one ingest."""

import gzip
from datetime import datetime, timedelta

import pytest

from warehouse import Warehouse

START = datetime(2026, 3, 1, 10)


def lines(form, steps=range(1, 9), seconds=None, stamp="{:%Y-%m-%d %H:%M:%S,%f} INFO "):
    """`form` gives a step's line. With `seconds` a step, each line has its time."""
    opening = (lambda n: stamp.format(START + timedelta(seconds=seconds * n))) if seconds else lambda n: ""
    return "".join(f"{opening(n)}{form(n)}\n" for n in steps)


def recorded(form, steps=range(1, 9), seconds=0.25):
    return lines(form, steps, seconds, "{:%Y-%m-%dT%H:%M:%S.%fZ} ")


def bar(n, total=40, before="", after=""):
    return f"{before}{100 * n // total:3}%|██  | {n}/{total} [{3 * n // 60:02}:{3 * n % 60:02}<00:10,  3.00s/it{after}]"


def plain(n):
    return f"step {n} | loss 1.9{n} | {9000 if n == 1 else 2721} ms | 24084 tok/s"


TENTHS = range(10, 90, 10)
# Each log, and what its runs must show.
RIGHT = {
    "plain": (
        lines(plain),
        {"step_seconds": 2.721, "tokens_per_second": 24084, "framework": None, "problem": "--map tok/s="},
    ),
    "one_gpu": (
        "world_size=1\nGPU: NVIDIA L4\n" + lines(plain),
        {"tokens_per_second": 24084, "gpu_model": "L4", "problem": None},
    ),
    "open_on_eight": (
        "world_size: 8\n" + lines(plain),
        {"tokens_per_second": None, "problem": "tokens_per_second_per_gpu"},
    ),
    "one_gpus_rate": (
        "world_size=8, seq_len=2048, global_batch_size=256\n" + lines(plain),
        {"tokens_per_second": 8 * 24084, "problem": None},
    ),
    "both_rates": (
        lines(lambda n: f"iter={n} loss=2.{n} tokens/s/gpu=3.1k tok/s=12.4k peak_mem=20GiB"),
        {"tokens_per_second": 12400, "num_gpus": 4, "peak_memory_gib": 20, "problem": None},
    ),
    "nanogpt": (
        "tokens per iteration will be: 491,520\nstep 0: train loss 10.9, val loss 10.9\n"
        + lines(
            lambda n: f"iter {n}: loss 3.{n}, time {410 if n else 30000}.00ms, mfu {38 if n else -100}.00%",
            range(0, 80, 10),
        ),
        {"step_seconds": 0.41, "reported_mfu_pct": 38, "tokens_per_second": 491520 / 0.41, "problem": None},
    ),
    "no_loss": (
        lines(lambda n: f"iter {n}: time 420ms, mfu 37%"),
        {"step_seconds": 0.42, "reported_mfu_pct": 37},
    ),
    "llm_c": (
        lines(
            lambda n: (
                f"step {n:4}/100 | loss 7.{n} (+nanz)| lr 1e-4 | 300.00 ms | 45.5% bf16 MFU | 1747626 tok/s"
            )
        ),
        {"step_seconds": 0.3, "reported_mfu_pct": 45.5, "tokens_per_second": 1747626, "problem": None},
    ),
    "running_total": (
        lines(
            lambda n: f"step:{n}/99 train_time:{5000 + 130 * n}ms step_avg:{130 + 5000 / n:.2f}ms",
            range(1, 60),
        ),
        {"step_seconds": 0.13},
    ),
    "elapsed": (
        lines(lambda n: f"Step {n}, Loss: 0.{n}, elapsed: {7 + 1.5 * n}s", TENTHS),
        {"step_seconds": 1.5},
    ),
    "since_the_line_before": (
        lines(lambda n: f"step {n} loss 0.{n} time 17.0s", TENTHS, seconds=1.7),
        {"step_seconds": 1.7},
    ),
    "one_step_or_ten": (
        lines(lambda n: f"step {n} loss 0.{n} time 18.0s", TENTHS),
        {"step_seconds": None, "problem": "--map time=step_seconds"},
    ),
    "steps_a_second": (lines(lambda n: f"[{n}/80] update {n} | lr 3e-4 | 2.5 it/s"), {"step_seconds": 0.4}),
    "epochs": (
        "".join(
            lines(
                lambda n, e=epoch: f"| epoch {e} | {n}/ 90 batches | lr 20.0 | ms/batch 14.25 | loss {e}.{n}",
                TENTHS,
            )
            + f"| end of epoch {epoch} | time: 47.1s | valid loss 5.5\n"
            for epoch in (1, 2, 3)
        ),
        {"step_seconds": 0.01425},
    ),
    "passes": (
        lines(
            lambda n: (
                f"Epoch 1 | iter {n} step {n // 4} | loss train: 1.{n}, val: n/a | iter time: "
                + ("100.00 ms" if n % 4 else "160.00 ms (step)")
            ),
            range(1, 27),
        ),
        {"step_seconds": 0.46, "framework": "litgpt", "grad_accum": 4},
    ),
    "blocks": (
        lines(
            lambda n: (
                f"[batch={n}/100]:\n\t Train time/batch: {n - 1}\n\t Train loss/train/total: 9.{n}\n"
                "\t Train throughput/batches_per_sec: 0.2000\n\t Train throughput/device/batches_per_sec: 0.0250\n"
                "\t Train throughput/tokens_per_sec: 104857.6\n\t Train throughput/device/tokens_per_sec: 13107.2\n"
                "\t Train throughput/device/mfu: 0.4400\n\t Train time/train: 0.0155\n"
                "[Eval batch=1/2] Eval on eval data:\n\t Eval metrics/eval/loss: 3.0"
            )
        ),
        {
            "step_seconds": 5,
            "tokens_per_second": 104857.6,
            "num_gpus": 8,
            "reported_mfu_pct": 44,
            "problem": None,
        },
    ),
    "ranks": (
        lines(
            lambda n: "\n".join(
                f"[rank{r}]: step {n} loss {r}.{n} step_time {0.7 + r / 1000}s" for r in (0, 1)
            )
        ),
        {"step_seconds": 0.7, "n_steps": 7},
    ),
    "echoes": (
        lines(lambda n: "\n".join(f"step {n} loss {r}.{n} step_time 0.8{r}1s" for r in (0, 1))),
        {"step_seconds": 0.801, "n_steps": 7},
    ),
    "first_step": (
        lines(lambda n: f"iter {n}: loss 4.{n}, time {2000 if n else 25000}ms, mfu 30%", (0, 10, 20)),
        {"runtime_seconds": 65},
    ),
    "one_step_of_passes": (
        lines(lambda n: f"Ep 1 | iter {n} | step {1 + n // 8}: loss 1.{n} | iter time: 125 ms", range(1, 10)),
        {"step_seconds": 0.5},
    ),
    "clock_beside_validation": (
        lines(lambda n: f"step:{n}/80 val_loss:4.{n} train_time:{30 + n * 0.4:.1f}s step_avg:1ms", TENTHS),
        {"step_seconds": 0.4},
    ),
    "late_total": (
        lines(lambda n: f"step {n} loss 5.{n} time {9000 + 2.25 * n}s", range(900, 904)),
        {"step_seconds": 2.25},
    ),
    "dt": (lines(lambda n: f"step {n} | loss: 6.{n} | dt: 29ms", TENTHS), {"step_seconds": 0.029}),
    "word_in_brackets": (
        lines(lambda n: f"Iter(train) [{n}/99]  eta: 0:56:54  time: 2.9  loss: 0.{n}", TENTHS, 2.9),
        {"step_seconds": 2.9},
    ),
    "speed_below": (
        lines(
            lambda n: f"\titers: {n}, epoch: 1 | loss: 0.{n}\n\tspeed: 0.058s/iter; left time: 90.8s", TENTHS
        ),
        {"step_seconds": 0.058},
    ),
    "listed_gpu": (
        "    # train from step 10, 5 ms\n    if step == 10:\n        time_ms = 1\n"
        "|   0  NVIDIA H200          Off |   0000\n" + lines(lambda n: f"step {n} loss 7.{n} dt 92ms"),
        {"gpu_model": "H200", "num_gpus": None},
    ),
    "no_word": (
        lines(lambda n: f"{n}/80 train_loss: 8.{n} step_time: 93ms", TENTHS),
        {"step_seconds": 0.093},
    ),
    "validated_first": (
        "step:0/99 val_loss:9.9 train_time:0ms step_avg:0ms\n"
        + lines(
            lambda n: f"step:{n}/99 train_loss:3.{n} train_time:{54000 + 150 * n}ms step_avg:1ms",
            range(1, 60),
        ),
        {"step_seconds": 0.15},
    ),
    "stamps": (lines(lambda n: f"step {n}/80 loss {n}.1", TENTHS, seconds=0.6), {"step_seconds": 0.6}),
    "recorded_number": (recorded(lambda n: f"Step: {n}"), {"step_seconds": 0.25}),
    "recorded_tenth": (recorded(lambda n: f"epoch 1 step {n}", TENTHS, 0.05), {"step_seconds": 0.05}),
    "recorded_own_time": (recorded(lambda n: f"step {n} | 200 ms", seconds=0.3), {"step_seconds": 0.2}),
    "recorded_bar": (recorded(bar, range(41), 3.1), {"step_seconds": 3.1}),
    "bar": (
        bar(4, 4, "Loading shards: ")
        + "\n"
        + "\r".join(bar(n, 50, "Epoch 0: ", f", loss=2.{n}") for n in range(51))
        + "\n",
        {"step_seconds": 3},
    ),
    "out_of_memory": (
        lines(lambda n: f"step {n} loss 1.{n} dt 90ms")
        + "torch.OutOfMemoryError: CUDA out of memory. Tried to\n",
        {"failure_reason": "out of memory"},
    ),
    "nan": (lines(lambda n: f"step {n} loss {'nan' if n > 5 else 1.5} dt 91ms"), {"problem": "from step 6"}),
    "twice": (
        "".join(
            f"seq_len: {n}\n" + lines(lambda s, n=n: f"step {s} loss {n}.{s} dt {n}ms") for n in (512, 1024)
        ),
        {"seq_len": [512, 1024], "step_seconds": [0.512, 1.024]},
    ),
}
NO_RUNS = {
    "server": lines(lambda n: f"Avg generation throughput: {n}1.0 tokens/s, Running: {n} reqs", seconds=5),
    "decoding": lines(lambda n: f"step {n} | 21 ms | 47.6 tok/s"),
    "evaluation": lines(lambda n: f"Eval step {n} | loss 1.{n} | 21 ms"),
    "validation": lines(lambda n: f"step {n} | val_loss 1.{n} | 21 ms"),
    "evaluation_bar": "\r".join(bar(n, 40, "Evaluating: ", ", loss=1.1") for n in range(41)) + "\n",
    "download": "\r".join(f"train.bin: {n}%|█ | {n}/100 [00:{n:02}<00:10, 9.1MB/s]" for n in range(50))
    + "\n",
    "sweep": lines(lambda n: f"train batch {n}: {100 * n} tok/s", (1, 2, 4, 8)),
    "by_accident": "The training took one step 3 times as long: 12 ms\n",
    "whole_epochs": lines(lambda n: f"Epoch {n}/8 loss 1.{n} time 50s\nEpoch: [{n}/8] loss 1.{n} time 50s"),
    "untimed": lines(lambda n: f"step {n} loss 1.{n}"),
    "recorded_nothing": recorded(lambda n: f"a, b, {n}"),
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    tree = tmp_path_factory.mktemp("loops") / "in"
    for name, text in ({name: text for name, (text, _) in RIGHT.items()} | NO_RUNS).items():
        (tree / name).mkdir(parents=True)
        # Logs with the same steps would be copies of one run.
        (tree / name / "out.txt").write_text(text.replace("loss 1.9", f"loss {len(name)}{ord(name[-1])}."))
    warehouse = Warehouse(tree.parent / "warehouse")
    result = warehouse.ingest(tree)
    runs = warehouse.sql(
        "SELECT run_metrics.*, path FROM run_metrics JOIN sources USING (source_id) ORDER BY source_line"
    )
    return result, [run | {"case": run["path"].split("/")[-2]} for run in runs.iter_rows(named=True)]


@pytest.mark.parametrize("name", RIGHT)
def test_a_loop_gives_its_figures(loaded, name):
    runs = [run for run in loaded[1] if run["case"] == name]
    for column, right in RIGHT[name][1].items():
        got = [run[column] for run in runs]
        if column == "problem" and right:
            assert [right in (text or "") for text in got] == [True], got
        elif right is None or isinstance(right, str):
            assert got == [right], column
        else:
            assert got == pytest.approx(right if isinstance(right, list) else [right], rel=0.001), column


def test_what_is_no_training_gives_no_run_and_no_complaint(loaded):
    result, _ = loaded
    assert sorted(path.split("/")[-2] for path in result.skipped) == sorted(NO_RUNS)
    assert not result.needs_attention


@pytest.mark.slow
def test_a_flag_settles_a_rate_and_a_log_that_grew_stays_one_run(warehouse, tmp_path):
    text = "world_size: 8\n" + lines(plain, range(1, 40))
    log = tmp_path / "train.log.gz"
    for size in (len(text) // 3, len(text)):
        log.write_bytes(gzip.compress(text[:size].encode()))
        warehouse.ingest(log, map={"tok/s": "tokens_per_second_per_gpu"})
    assert warehouse.sql("SELECT tokens_per_second, n_steps, problem FROM run_metrics").rows() == [
        (8 * 24084, 38, None)
    ]
