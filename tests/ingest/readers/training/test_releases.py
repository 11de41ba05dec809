"""What Megatron, NeMo, torchtitan and MaxText print in each release. The lines are synthetic."""

import json

import pytest
from pytest import approx

from tests.ingest.readers.training.writers import (
    Cases,
    maxtext_step,
    megatron,
    megatron_step,
    some,
    titan_step,
)
from tests.support import FIXTURES

LOGS = FIXTURES / "cases/logs"
PATTERNS = ("megatron_*", "maxtext_*", "torchtitan_*", "nemo1_*")


def listed(**arguments):
    lines = (f"  {name} {'.' * (48 - len(name))} {value}\n" for name, value in sorted(arguments.items()))
    return "using world size: 8, data-parallel size: 8\n" + "".join(lines) + megatron(2)


def titan(*lines):
    header = "".join(f"[titan] 2026-03-02 09:59:00,000 - root - INFO - {line}\n" for line in lines)
    return header + "".join(titan_step(step, step, 6000) for step in (1, 10, 20))


def maxtext(**config):
    header = "".join(f"Config param {name}: {value}\n" for name, value in config.items())
    return header + "".join(maxtext_step(step, 2, 100, 800) + "\n" for step in range(4))


def bar(count, step, seconds, shown):
    return (
        f"\rEpoch 0:   1%|  | {count}/9000 [{seconds // 60:02}:{seconds % 60:02}<9:00:00, {shown}s/it, loss=3.1, "
        f"v_num=, reduced_train_loss=3.{step}, global_step={step}.0, consumed_samples=1.63e+6]"
    )


DTYPES = {
    "fp32": listed(bf16=False, fp16=False, fp8=None),
    "fp8-ds": listed(bf16=True, fp8="hybrid", fp8_recipe="delayed", fp4=None, fp4_recipe="nvfp4"),
    "fp8 by a switch": listed(bf16=True, fp8_e4m3=False, fp8_hybrid=True),
    "fp8-cs": listed(bf16=True, fp8="Format.HYBRID", fp8_recipe="Fp8Recipe.tensorwise"),
    "fp8-sc": listed(bf16=True, fp8="e4m3", fp8_recipe="blockwise"),
    "fp16 with an idle recipe": listed(bf16=False, fp16=True, fp8=None, fp8_recipe="mxfp8"),
    "fp8 of torchao": titan("Float8 training active with recipe rowwise", "Swapped to Float8Linear layers"),
    "fp8 in 2024": titan("Swapped to Float8Linear layers with enable_fsdp_float8_all_gather=True"),
    "fp8 in experts": titan(
        "Converted GroupedExperts to use dynamic float8 rowwise quantization with scaled"
    ),
    "mxfp8 called Float8": titan("Float8 training active with recipe mxfp8", "Swapped to MXLinear layers"),
    "mxfp4": titan("MX training active with recipe mxfp4_cutlass", "Swapped to MXLinear layers"),
    "nvfp4 beside experts": titan(
        "Converted Linear layers to NVFP4Linear", "Converted GroupedExperts to use dynamic mxfp8 quantization"
    ),
    "fp8 on AMD": maxtext(dtype="bfloat16", quantization="nanoo_fp8"),
    "nvfp4 of TE": maxtext(dtype="DType.BFLOAT16", quantization="QuantizationType.TE_NVFP4_NO_RHT"),
    "int4": maxtext(dtype="bfloat16", quantization="int4"),
    "intmp": maxtext(dtype="bfloat16", quantization="intmp"),
    "bf16": maxtext(dtype="bfloat16", quantization=""),
}
PASSES = "INFO:megatron.core.num_microbatches_calculator:setting number of microbatches to constant 8\n"
DEEPSPEED = (
    " iteration {0:8}/ 100 | consumed samples: {1} | consumed tokens: {2} | elapsed time per iteration (ms): 4000.0 "
    "| global batch size: 64 | lm loss: 5.0E+00 | actual seqlen: 2048 | number of nan iterations: 0 "
    "| samples per second: 16.000 | tokens per gpu per second (tgs): 2048.000 | TFLOPs: 140.00 |\n"
)
RAMP = {"learning/loss": 9.0, "learning/total_weights": 8, "run_name": "r"}
ENGINE = "[INFO] [config.py:1:print]   "
SETTINGS = {
    "megatron_fsdp": (
        listed(
            use_megatron_fsdp=True, data_parallel_sharding_strategy="optim_grads", optimizer_cpu_offload=True
        ),
        {"fsdp": "true", "fsdp_sharding_strategy": "SHARD_GRAD_OP", "offload_optimizer": "cpu"},
    ),
    "megatron_plain": (listed(use_megatron_fsdp=False, data_parallel_sharding_strategy="no_shard"), {}),
    "torchtitan": (
        titan(
            "Building device mesh with parallelism: pp=1, dp_replicate=2, dp_shard=2, cp=1, tp=2",
            *("Applied CPU Offloading to the model", "Async TP is enabled"),
        ),
        {"dp_replicate": "2", "offload_param": "cpu", "async_tp": "true"},
    ),
    "maxtext": (
        maxtext(
            packing=False, use_dpo=True, optimizer_memory_host_offload=True, shard_optimizer_over_data=False
        ),
        {"packing": "false", "stage": "dpo", "offload_optimizer": "cpu"},
    ),
    "nemo": (
        "      fsdp: true\n      fsdp_sharding_strategy: grad\n      activations_checkpoint_granularity: full\n"
        + bar(8, 7, 70, 10)
        + "\n",
        {"fsdp": "true", "fsdp_sharding_strategy": "SHARD_GRAD_OP", "gradient_checkpointing": "true"},
    ),
    "nanotron": (
        "[INFO]:    tp_mode=<TensorParallelLinearMode.REDUCE_SCATTER: 2>,\n[INFO]:    recompute_layer=True,\n"
        "[INFO]:    zero_stage=1,\niteration: 1 / 9 | tokens_per_sec: 22.8K | model_tflops_per_gpu: 9 |\n",
        {"tp_mode": "REDUCE_SCATTER", "gradient_checkpointing": "true", "zero_stage": "1"},
    ),
    "deepspeed": (
        f"{ENGINE}zero_config ..... stage=2 offload_param=None offload_optimizer=DeepSpeedZeroOffloadOptimizerConfig("
        "device=<OffloadDeviceEnum.cpu: 'cpu'>, nvme_path=None)\n[Rank 0] step=10, skipped=0, mom=[0.9]\n",
        {"offload_optimizer": "cpu"},
    ),
    "unsloth": (
        "Unsloth: Padding-free auto-enabled, enabling faster training.\n"
        "==((====))==  Unsloth - 2x faster free finetuning | Num GPUs used = 1\n{'loss': 2.5, 'epoch': 0.1}\n",
        {"padding_free": "true"},
    ),
}
FILES = {
    **{
        f"settings of {name}.log": text.replace("8.99", f"7.{n}9")
        for n, (name, (text, _)) in enumerate(SETTINGS.items())
    },
    "sft.log": listed(sft=True, seq_length=4096),
    **{path.name: path.read_text() for pattern in PATTERNS for path in LOGS.glob(pattern)},
    # With equal steps and equal facts, two logs would be copies of one.
    **{
        f"dtype {name}.log": text.replace("8.99", f"8.{n:02}").replace("8.10", f"8.{n:02}")
        for n, (name, text) in enumerate(DTYPES.items())
    },
    "bridge_yaml.log": PASSES
    + "------- Task Configuration -------\nmodel:\n  bf16: true\n  context_parallel_size: 2\n  fp4: null\n"
    "  fp8: hybrid\n  fp8_recipe: mxfp8\n  hf_model_id: meta-llama/Meta-Llama-3-8B\n  seq_length: 8192\n"
    "  tensor_model_parallel_size: 2\n  vision:\n    seq_length: 576\n"
    "train:\n  global_batch_size: 64\n  micro_batch_size: 2\n" + megatron(2),
    "bridge_summary.log": PASSES + "Configuration Summary (Non-Default Values vs Megatron Core)\n"
    "  bf16: True  (Mcore default: False)\n  fp4: 'e2m1'  (Mcore default: None)\n"
    "  pipeline_model_parallel_size: 4  (Mcore default: 1)\n[train]:\n  global_batch_size: 64\n"
    "  micro_batch_size: 2\n[dataset]:\n  seq_length: 4096\n" + megatron(2),
    "deepspeed_excerpt.log": "".join(DEEPSPEED.format(n, n * 64, n * 64 * 2048) for n in (50, 51)),
    "underscores.log": " iteration= 9/ 100 | consumed_samples= 576 | elapsed_time_per_iteration_ms=4000.0 "
    "| global_batch_size= 64 | actual_seqlen= 2048 | number_of_nan_iterations=  0 "
    "| tokens_per_gpu_per_second_tgs=1024.000 |\n",
    "curriculum.log": "  seq_length ...... 2048\n"
    + "".join(
        megatron_step(n, length / 512).replace(" number of", f" curriculum seqlen: {length} | number of")
        for n, length in enumerate((64, 64, 128, 256, 512, 2048), 1)
    ),
    "in_seconds.log": megatron(0.1).replace("(ms)", "(s)"),
    "with_means.log": megatron(2).replace(".0 | global", ".0/2500.0 | global"),
    "titan_one_gpu.log": titan("Building 0-D device mesh with [], []", "Building qwen3 0.6B"),
    "ramp.jsonl": "".join(
        json.dumps(RAMP | {"step": n, "perf/step_time_seconds": 1} | more) + "\n"
        for n, more in enumerate(
            [{}] * 6 + [{"perf/step_time_seconds": 4, "perf/per_device_tokens_per_sec": 2}]
        )
    ),
    "micro_batches.log": "    trainer:\n      precision: 16\n    model:\n      global_batch_size: 256\n"
    "      encoder_seq_length: 2048\n      data:\n        global_batch_size: 4\n"
    "[NeMo I] Rank 0 has tensor model parallel group: [0, 1, 2, 3]\n"
    + "".join(bar(4 * (n + 1), n, 200 + 40 * n, 10 + 40 // (n + 1)) for n in range(6))
    + "\n",
    "one_bar_of_micro_batches.log": bar(400, 99, 4000, 10) + "\n",
}

FILES["stamped.log"] = "".join(
    f"2026-03-02T10:00:00Z {line}\n" for line in FILES["bridge_yaml.log"].splitlines()
)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return Cases(tmp_path_factory.mktemp("releases"), FILES)


@pytest.mark.parametrize("name", DTYPES)
def test_each_way_of_stating_the_precision(cases, name):
    assert cases.run(f"dtype {name}.log")["dtype"] == name.split()[0]


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        (
            "megatron_deepspeed",
            {"num_gpus": 64, "tokens_per_second": 7648.0, "tokens_per_second_per_gpu": 119.5},
        ),
        ("megatron_fp4", {"dtype": "nvfp4", "step_seconds": 2.8}),
        ("megatron_bf16", {"dtype": "bf16"}),
        ("megatron_mxfp8", {"dtype": "mxfp8"}),
        ("megatron_0.16", {"step_seconds": 5.0, "problem": None}),
        (
            "bridge_yaml",
            {"model": "llama3-8b", "dtype": "mxfp8", "num_gpus": 16, "seq_len": 8192, "problem": None},
        ),
        ("bridge_summary", {"dtype": "nvfp4", "num_gpus": 16, "tokens_per_second": 64 * 4096 / 2}),
        ("stamped", {"dtype": "mxfp8", "seq_len": 8192}),
        ("deepspeed_excerpt", {"num_gpus": 16, "seq_len": 2048, "tokens_per_second": 32_768}),
        ("underscores", {"num_gpus": 32, "tokens_per_second_per_gpu": 1024}),
        ("curriculum", {"step_seconds": 4}),
        ("sft.log", {"method": "full", "tokens_basis": "nominal"}),
        ("settings of maxtext", {"tokens_per_second_per_gpu": 200}),
        ("in_seconds", {"step_seconds": 100}),
        ("with_means", {"step_seconds": 2}),
        ("maxtext_ramp", {"step_seconds": 6.0, "num_gpus": 4}),
        ("ramp.jsonl", {"step_seconds": 4, "run_name": "r"}),
        ("torchtitan_0.2.2", {"model": "llama3-8b", "num_gpus": 8, "tokens_per_second": 48_000}),
        ("torchtitan_0.4_oom", {"framework": "torchtitan", "num_gpus": 8, "gpu_model": "H100-SXM"}),
        ("torchtitan_0.4_oom", {"failure_reason": "out of memory", "seq_len": 8192}),
        ("titan_one_gpu", {"model": "qwen3-0.6b", "num_gpus": 1}),
        ("nemo1_progress_bar", {"framework": "nemo", "step_seconds": 41.36}),
        (
            "micro_batches",
            {"step_seconds": 40, "dtype": "fp16", "tp_size": 4, "tokens_per_second": 256 * 2048 / 40},
        ),
        ("one_bar_of_micro_batches", {"step_seconds": None}),
    ],
)
def test_what_a_log_says(cases, name, facts):
    expected = [approx(value, rel=1e-4) if isinstance(value, float) else value for value in facts.values()]
    assert list(some(cases.run(name), *facts)) == expected


@pytest.mark.parametrize("name", SETTINGS)
def test_sharding_offloading_and_packing(cases, name):
    settings = json.loads(cases.run(f"settings of {name}.log")["settings_json"])
    assert {key: value for key, value in settings.items() if key != "unnamed_run"} == SETTINGS[name][1]


def test_a_batch_in_tokens_gives_the_batch_in_samples(cases):
    runs = cases.runs("torchtitan_0.4_two_runs")
    assert [some(run, "seq_len", "global_batch_size", "micro_batch_size") for run in runs] == [
        (8192, 8, 1),
        (16_384, 8, 1),
    ]


def test_a_ramp_is_no_stall(cases):
    assert cases.run("maxtext_ramp")["run_id"] not in cases.warehouse.query("stalls")["run_id"]


@pytest.mark.slow
def test_mfu_is_of_the_quantized_peak_and_each_precision_a_configuration(warehouse):
    logs = ("maxtext_te_fp8_ds", "megatron_fp4", "megatron_bf16", "megatron_mxfp8")
    warehouse.ingest(*(LOGS / f"{name}.log" for name in logs), set={"gpu_model": "H100", "model": "m"})
    configs = warehouse.sql(
        "SELECT framework, dtype, round(mfu_pct, 1), n_runs FROM configs ORDER BY ALL"
    ).rows()
    assert configs[0] == ("maxtext", "fp8-ds", 42.6, 1)
    assert [config[3] for config in configs[1:]] == [1] * 3
