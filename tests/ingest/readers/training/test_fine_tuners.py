"""Synthetic files of the fine-tuning trainers, in the forms that their sources print."""

import json
import shutil
from datetime import timedelta

import pytest

from tests.ingest.readers.training.expected import assert_has
from tests.support import FIXTURES, shared
from warehouse import Warehouse


def lines(template, *values):
    return "".join(template.format(*each) + "\n" for each in values)


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def factory_steps(*times):
    return [
        {"current_steps": 10 * n, "loss": 2 / n, "epoch": n, "elapsed_time": at}
        for n, at in enumerate(times, 1)
    ]


NANOTRON = (
    "06/01 10:00:0{0} [INFO|DP=0|TP=0]: iteration: {0} / 9 | consumed_tokens: 1.6M | time_per_iteration_ms: {1} "
    "| tokens_per_sec: {2} | tokens_per_sec_per_gpu: {3} | global_batch_size: 512 | lm_loss: 2.04 "
    "| model_tflops_per_gpu: 300 | eta: 0:01:00"
)
BAR = "{{'loss': 1.{0}, 'epoch': 0.{0}}}\n\r {0}%|          | {0}/100 [0{1}:00<58:00, 60.00s/it]"
FILES = {
    "unsloth.log": (
        "==((====))==  Unsloth 2025.3.14: Fast Llama patching. Transformers: 4.48.3.\n"
        "   \\\\   /|    Tesla T4. Num GPUs = 2. Max memory: 14.741 GB. Platform: Linux.\n"
        "Unsloth 2025.3.14 patched 32 layers with 32 QKV layers, 32 O layers and 32 MLP layers.\n"
        "==((====))==  Unsloth - 2x faster free finetuning | Num GPUs used = 1\n"
        "   \\\\   /|    Num examples = 800 | Num Epochs = 1 | Total steps = 100\n"
        "O^O/ \\_/ \\    Batch size per device = 2 | Gradient accumulation steps = 4\n"
        "\\        /    Data Parallel GPUs = 1 | Total batch size (2 x 4 x 1) = 8\n"
        + lines(BAR, (1, 2), (2, 3), (3, 4), (4, 5))
    ),
    "unsloth_2024.log": (
        "   \\\\   /|    GPU: NVIDIA L40S. Max memory: 44.5 GB. Platform = Linux.\n"
        "==((====))==  Unsloth - 2x faster free finetuning | Num GPUs = 1\n"
        "O^O/ \\_/ \\    Batch size per device = 5 | Gradient Accumulation steps = 8\n"
        "\\        /    Total batch size = 40 | Total steps = 100\n" + lines(BAR, (1, 1), (2, 3), (3, 5))
    ),
    "nanotron_header.log": (
        "06/01 09:59:00 [INFO|DP=0|TP=0]:        parallelism=ParallelismArgs(dp=48,\n"
        "06/01 09:59:00 [INFO|DP=0|TP=0]:                                    pp=1,\n"
        "06/01 09:59:00 [INFO|DP=0|TP=0]:                                    tp=2,\n"
        "06/01 09:59:59 [INFO|DP=0|TP=0]: mbs: 2 | grad_accum: 4 | cp: 1 | sequence_length: 4096 "
        "| global_batch_size: 384 | train_steps: 9 | start_iteration_step: 0 | consumed_tokens_total: 0\n"
        + lines(
            NANOTRON, (1, "9K", "175K", "1.82K"), (2, "1.5K", "1.05M", "10.9K"), (3, "1.5K", "1.05M", "10.9K")
        )
    ),
    # The batch is in tokens here, and the two rates allow any count from 1,014 to 1,026.
    "nanotron_rounded.log": lines(NANOTRON, *((n, "50", "1.02M", "1K") for n in (1, 2, 3))),
    "swift_one_line.log": (
        "[INFO:swift] args: TrainArguments(output_dir='/o/v0', per_device_train_batch_size=2, bf16=True, "
        "gradient_accumulation_steps=8, model='acme/swift-7b', max_length=1024, train_type='full', lora_rank=8)\n"
        + lines(
            "{{'loss': 1.{0}, 'epoch': 0.0, 'global_step/max_steps': '{0}/9', 'elapsed_time': '{1}'}}",
            (1, "23h 59m 0s"),
            (2, "1d 0h 0m 0s"),
            (3, "1d 0h 1m 0s"),
        )
    ),
    "torchtune_stdout.log": "Writing logs\n"
    + lines(
        "Step {} | loss:2.0 lr:1e-06 tokens_per_second_per_gpu:{} peak_memory_reserved:30.5 ",
        (1, 9),
        (2, 400),
        (3, 400),
    ),
    "automodel/training.jsonl": json_lines(
        *(
            {"step": n, "timestamp": f"2026-04-01T16:05:0{2 * n}.000Z", "loss": 1, "mem": 20 + n}
            | {"tps": tps, "tps_per_gpu": tps / 4, "num_tokens_per_step": 16000}
            for n, tps in enumerate((100, 8000, 8000, 8000))
        )
    ),
    "automodel/config.yaml": (
        "step_scheduler: {global_batch_size: 64, local_batch_size: 8}\npeft: {dim: 16}\n"
        "model:\n  pretrained_model_name_or_path: acme/auto-1b\npacked_sequence: {packed_sequence_size: 0}\n"
    ),
    "days/trainer_log.jsonl": json_lines(*factory_steps("23:55:00", "1 day, 0:00:00", "1 day, 0:05:00"))
    + '{"curr',
    "days/training_args.yaml": "model_name_or_path: acme/factory\ncutoff_len: 256\ntemplate: x\nhf_hub_token: abc\n",
    # Two jobs of 10 and 11 seconds a step write to one file.
    "two_jobs/trainer_log.jsonl": json_lines(
        *(
            {"current_steps": 10 * n, "loss": 3 / n, "epoch": n, "elapsed_time": str(timedelta(seconds=at))}
            for at, n in sorted(
                (pace * n, n) for n in range(1, 31) for pace in (100, 110) if pace * n <= 3000
            )
        )
    ),
    "own_loop.log": "***** Running training *****\n"
    + lines(
        "[2025-01-02 15:{0}:00,000] [INFO] [logging.py:96:log_dist] [Rank 0] step={0}, skipped=0, lr=[1e-05], "
        "mom=[(0.9, 0.95)]\n[2025-01-02 15:{0}:00,000] [INFO] [timer.py:215:stop] epoch=0/micro_step={0}/"
        "global_step={0}, RunningAvgSamplesPerSec=2.5, CurrSamplesPerSec=2.5, MemAllocated=4GB, MaxMemAllocated=8GB",
        *((step,) for step in (10, 20, 30, 40)),
    ),
    "four_bit/trainer_log.jsonl": json_lines(*factory_steps("0:01:10", "0:02:20", "0:03:30")),
    "four_bit/adapter_config.json": '{"peft_type": "LORA", "base_model_name_or_path": "acme/tiny-bnb-4bit"}',
    "predicted/trainer_log.jsonl": json_lines(
        {"current_steps": 5, "total_steps": 5, "elapsed_time": "0:00:19"}
    ),
    "unused/axolotl.yml": "base_model: acme/never-trained\nmicro_batch_size: 1\n",
}
EXPECTED = {
    "llamafactory_running_log.txt": {
        **{"model": "deepseek-llm-7b-chat", "num_gpus": 2, "global_batch_size": 128, "step_seconds": 21.5}
    },
    "ms_swift.log": {"framework": "ms-swift", "step_seconds": 92, "peak_memory_gib": 69.19},
    "nanotron.log": {"tokens_per_second": 22800, "num_gpus": 2, "global_batch_size": 64},
    "nemo_automodel.log": {"tokens_per_second": 31346, "num_gpus": 8},
    "deepspeed.log": {"samples_per_second": 83.6, "step_seconds": 1.5145},
    "torchtune.log": {"framework": "torchtune", "step_seconds": 18},
    "llamafactory_resumed/trainer_log.jsonl": {"tokens_per_second": 286.3, "is_valid": True},
    "unsloth.log": {
        **{"framework": "unsloth", "framework_version": "2025.3.14", "gpu_model": "T4", "num_gpus": 1},
        **{"method": "lora", "global_batch_size": 8, "step_seconds": 60},
    },
    "unsloth_2024.log": {"gpu_model": "L40S", "micro_batch_size": 5, "grad_accum": 8, "step_seconds": 120},
    "nanotron_header.log": {
        **{"num_gpus": 96, "tp_size": 2, "seq_len": 4096, "global_batch_size": 384, "micro_batch_size": 2},
        **{"step_seconds": 1.5, "tokens_per_second": 1_050_000},
    },
    "nanotron_rounded.log": {"num_gpus": None, "global_batch_size": None, "step_seconds": 0.05},
    "swift_one_line.log": {
        **{"model": "acme/swift-7b", "method": "full", "seq_len": 1024, "dtype": "bf16", "step_seconds": 60}
    },
    "torchtune_stdout.log": {"tokens_per_second_per_gpu": 400, "peak_memory_gib": 30.5},
    "automodel/training.jsonl": {
        **{
            "model": "acme/auto-1b",
            "method": "lora",
            "num_gpus": 4,
            "global_batch_size": 64,
            "seq_len": None,
        },
        **{"tokens_per_second": 8000, "step_seconds": 2, "peak_memory_gib": 23},
    },
    "two_jobs/trainer_log.jsonl": {"step_seconds": 10},
    "own_loop.log": {"framework": "deepspeed", "samples_per_second": 2.5, "step_seconds": 60},
    "four_bit/trainer_log.jsonl": {"method": "qlora"},
    "days/trainer_log.jsonl": {"model": "acme/factory", "method": "lora", "seq_len": 256, "step_seconds": 30},
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """By the file that gave each its steps. Every file has a folder of its own, so that none joins another."""
    folder, cases = tmp_path_factory.mktemp("trainers"), FIXTURES / "cases"
    shutil.copytree(cases / "folders/llamafactory_resumed", folder / "resumed/llamafactory_resumed")
    logs = {name: path.read_text() for name in EXPECTED if (path := cases / "logs" / name).exists()}
    for name, text in (logs | FILES).items():
        path = folder / name.partition("/")[0] / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    warehouse = Warehouse(tmp_path_factory.mktemp("warehouse"))
    assert not warehouse.ingest(folder).failed
    return warehouse.sql("SELECT runs.*, path FROM runs JOIN sources USING (source_id)").to_dicts()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_trainers_file_gives_its_run(runs, name):
    (run,) = (run for run in runs if run["path"].endswith(f"/{name}"))
    assert_has(run, EXPECTED[name])


def test_a_config_or_a_prediction_makes_no_run(runs):
    assert len(runs) == len(EXPECTED)


@pytest.mark.slow
def test_public_run_folders(warehouse):
    warehouse.ingest(shared("public/run_folders"))
    runs = warehouse.sql("SELECT runs.*, path FROM runs JOIN sources USING (source_id)").to_dicts()
    (factory,) = (run for run in runs if run["framework"] == "llamafactory")
    expected = {"model": "qwen2.5-7b-instruct", "method": "qlora", "micro_batch_size": 1, "grad_accum": 8}
    expected |= {"seq_len": 2048, "dtype": "bf16", "runtime_seconds": 24486.754}
    # 13 evaluations of 220 s are left out. Its total_flos is of 7,090,804,224 parameters, with the adapter's.
    step_seconds, tokens = (24486.754 - 13 * 220) / 6750, 4.67273901056385e17 / 6 / 7_090_804_224
    expected |= {"step_seconds": step_seconds, "samples_per_second": 8 / step_seconds}
    expected |= {"num_tokens": tokens, "tokens_per_second": tokens / 6750 / step_seconds}
    assert_has(factory, expected, rel=0.005)
    assert len(runs) == 5
    rates = {run["path"].rpartition("_type_")[2]: run["tokens_per_second"] for run in runs}
    assert (rates["None.log"], rates["pre_init.log"]) == pytest.approx((10130, 12133), rel=0.002)
