"""A run's rate, GPUs and outcome, where its files could mislead. Each case is a project of its own."""

import json
import struct

import pytest

from tests.ingest.readers.run_folder.folders import (
    SHAPE,
    arguments,
    bar,
    console,
    folder,
    results,
    state,
    write,
)
from tests.ingest.readers.training.expected import assert_has
from tests.ingest.readers.training.writers import OOM, Folder, at, hf_header, hf_steps, hf_summary
from tests.support import FIXTURES

# Llama 3 8B without its embedding, and LoRA of rank 16 on q_proj and v_proj in 32 layers.
BASE, ADAPTER = 8_030_261_248 - 128_256 * 4096, 16 * 32 * (4096 + 4096 + 4096 + 1024)
LORA = {"base_model_name_or_path": "meta-llama/Meta-Llama-3-8B", "peft_type": "LORA", "r": 16}
QWEN = 494_032_768 + 16 * 24 * (3 * 896 + 128)
PLANNED = {
    "train_runtime": 500.0,
    "train_samples_per_second": 16.0,
    "train_steps_per_second": 2.0,
    "train_loss": 0.75,
}
IN_THE_LOOP = 'Traceback (most recent call last):\n  File "trainer.py", line 9, in _inner_training_loop\n'
SHARD_DOUBT = (
    "its total_flos is not used, as it may be of one shard. "
    "Ingest training_args.bin, or give --set fsdp=false"
)
SCORES = "{'eval_loss': 1.5, 'eval_runtime': 100.0, 'epoch': 0.5}\n"
PRINTED = "  (embed_tokens): Embedding(50000, 2000)\n|| all params: 1000000000 || trainable%: 0.1\n"
RELATIVES = {
    "unsloth/llama-3-8b-Instruct-bnb-4bit": 96_000,
    "someone/Llama-3-Open-Ko-8B": 96_000,
    "someone/Llama-3-4x8B": None,
    "someone/llava-llama-3-8b": None,
}
TRACKED = {
    "per_device_train_batch_size": 8,
    "gradient_accumulation_steps": 1,
    "model/num_parameters": 1_300_000_000 + 128_256 * 2048,
    "peft_config": {
        "default": "LoraConfig(peft_type=<PeftType.LORA: 'LORA'>, base_model_name_or_path='unsloth/Llama-3.2-1B', "
        "r=16, target_modules={'q_proj', 'v_proj'}, modules_to_save=None)"
    },
}
SMI = "|   0  NVIDIA A100-SXM4-80GB          On  | 00000000:07:00.0 Off |    0 |\n"


def saved(
    seconds, gpus=1, replicas=None, flos=0, count=None, card="", lora=None, closing=None, more=(), **changes
):
    """40 steps of 8 samples a replica and at most 1,024 tokens. `count` is a counter's key and its rise in a step."""
    history = [
        {"loss": 2, "step": step} | ({count[0]: count[1] * step} if count else {}) for step in (20, 40)
    ]
    last = results(seconds, 2.25, 8 * (replicas or gpus)) | {"step": 40, "total_flos": flos} | (closing or {})
    return {
        "out/trainer_state.json": json.dumps(
            {"global_step": 40, "max_steps": 40, "log_history": [*history, *more, last]}
        ),
        "out/training_args.bin": arguments("out", gpus, **{"max_length": 1024} | changes),
        "out/adapter_config.json": json.dumps(LORA | {"target_modules": ["q_proj", "v_proj"]} | (lora or {})),
        "out/README.md": f"---\nlibrary_name: peft\n---\n{card}\n",
    }


def flos(sample_tokens, gpus=1, parameters=BASE + ADAPTER):
    return 6.0 * parameters * sample_tokens * 40 * 8 * gpus


def float32(value):
    return struct.unpack("f", struct.pack("f", value))[0]


def without_arguments(files):
    return {name: content for name, content in files.items() if not name.endswith(".bin")}


def evaluated(text, after):
    """An evaluation of 100 s after a step, printed by two nodes. The bar's clock goes on meanwhile."""
    for step in range(40, after, -1):
        text = text.replace(bar(step, 60 + 5 * step), bar(step, 160 + 5 * step))
    return text.replace(
        bar(after + 1, 165 + 5 * after), "\n" + 2 * SCORES + bar(after + 1, 165 + 5 * after), 1
    )


def stamped(lines):
    return "".join(f"{at(2.25 * number):%Y-%m-%dT%H:%M:%S.%f}Z {line}\n" for number, line in enumerate(lines))


TP, RING = {"parallelism_config": {"tp_size": 2}}, {"parallelism_config": {"cp_size": 2}}
SEEN = ("num_input_tokens_seen", 4000)
NOMINAL = {"tokens_basis": "nominal", "num_tokens": None}
CASES = {
    "flos": (
        saved(101, flos=flos(300)),
        {"num_tokens": 96_000, "tokens_per_second": 96_000 / 101, "problem": None},
    ),
    "flos_saved_head": (
        saved(102, flos=flos(300, 1, BASE + ADAPTER + 128_256 * 4096), lora={"modules_to_save": ["lm_head"]}),
        {"num_tokens": 96_000},
    ),
    "flos_own_shape": (
        {
            "out/config.json": json.dumps(SHAPE),
            "out/train_results.json": json.dumps(results(103) | {"total_flos": flos(50, 1, 1272)}),
        },
        {"model": None, "tokens_per_second": 16_000 / 103},
    ),
    "flos_of_zero3": (saved(104, 8, flos=flos(300, 8, 1e7), deepspeed="config.json"), NOMINAL),
    "flos_of_a_shard": (saved(105, 8, flos=flos(800, 8) / 8, fsdp=["full_shard"]), NOMINAL),
    "flos_too_long": (saved(106, flos=flos(2000)), NOMINAL),
    "flos_of_no_shard": (saved(107, 8, flos=flos(800, 8)), {"num_tokens": 2_048_000, "problem": None}),
    "flos_of_replicas": (saved(108, 2, flos=flos(100, 2)), {"num_tokens": 64_000, "problem": None}),
    "flos_of_accelerates_fsdp": (
        saved(117, 2, flos=flos(100, 2), distributed_state={"num_processes": 2, "distributed_type": "FSDP"}),
        NOMINAL,
    ),
    "flos_perhaps_of_a_shard": (
        without_arguments(saved(118, 2, flos=float32(flos(101, 2)), card="- Transformers 4.40.0")),
        {"num_tokens": None, "problem": SHARD_DOUBT},
    ),
    # Several processes would have rounded the last digits away.
    "flos_of_one_process": (
        without_arguments(saved(119, flos=flos(101))),
        {"num_tokens": 32_320, "problem": None},
    ),
    **{
        f"flos_of_relative_{place}": (
            saved(120 + place, flos=flos(300), lora={"base_model_name_or_path": name}),
            {"num_tokens": tokens},
        )
        for place, (name, tokens) in enumerate(RELATIVES.items())
    },
    "flos_by_printed_count": (
        {
            "a.log": PRINTED
            + hf_header(8, 8, 1)
            + hf_steps(22)
            + f"{results(130, 2.5) | {'total_flos': flos(50, 1, 9e8)}}\n"
        },
        {"num_tokens": 16_000},
    ),
    # Llama 3.2 1B has 1,235,814,400 parameters, and as many outside the embedding once its output layer is untied.
    "flos_of_an_untied_head": (
        saved(
            136,
            flos=flos(300, 1, 1_235_814_400 + 16 * 16 * (3 * 2048 + 512)),
            lora={"base_model_name_or_path": "unsloth/Llama-3.2-1B"},
        ),
        {"num_tokens": 96_000},
    ),
    "flos_of_halved_weights": (
        saved(138, flos=flos(300, 1, BASE + ADAPTER - 16 * 4096 * (2 * 4096 + 2 * 1024 + 3 * 14336))),
        {"num_tokens": 96_000},
    ),
    # Qwen2.5 0.5B has 494,032,768 parameters with its biases.
    "flos_of_an_untied_head_with_biases": (
        saved(139, flos=flos(300, 1, QWEN), lora={"base_model_name_or_path": "Qwen/Qwen2.5-0.5B"}),
        {"num_tokens": 96_000},
    ),
    "flos_perhaps_of_an_untied_head": (
        saved(140, flos=flos(300, 1, QWEN + 7), lora={"base_model_name_or_path": "Qwen/Qwen2.5-0.5B"}),
        NOMINAL,
    ),
    "flos_perhaps_of_halved_weights": (saved(141, 2, flos=float32(flos(101, 2))), NOMINAL),
    "flos_of_a_later_release": (
        saved(142, 2, flos=float32(flos(101, 2)), card="- Transformers 4.34.0"),
        {"num_tokens": 64_640},
    ),
    "flos_of_an_unknown_adapter": (
        saved(143, flos=flos(300), lora={"r": None}, card="- Transformers 4.40.0"),
        NOMINAL,
    ),
    "flos_of_a_target_that_matched_nothing": (
        saved(146, flos=flos(300), lora={"target_modules": ["q_proj", "v_proj", "nothing"]}),
        {"num_tokens": 96_000},
    ),
    "flos_printed_after_the_last_step": (
        {
            "a.log": PRINTED
            + '  "transformers_version": "4.38.1",\n'
            + hf_header(8, 8, 1)
            + "  Total optimization steps = 40\n"
            + console(loss=29.0).replace("num_tokens", "other")
            + f"\n  total_flos               =  {int(6 * 9e8 * 2**21 / 2**30)}GF\n"
        },
        {"tokens_per_second": 2**21 / 40 / 5, "framework_version": "4.38.1"},
    ),
    "tokens_of_a_step_with_running_times": (
        {
            "a.log": "train_batch_tokens:8000 seed:1\n"
            + "".join(f"step:{n}/90 train_loss:5.{n} train_time:{250 * n}ms\n" for n in range(1, 9))
        },
        {"tokens_per_second": 32_000},
    ),
    "flos_of_an_unproven_relative": (
        saved(
            144,
            flos=flos(300, 1, 6e9),
            lora={"base_model_name_or_path": "someone/Llama-3-8B-pruned"},
            card="- Transformers 4.40.0",
        ),
        NOMINAL,
    ),
    "flos_by_a_trackers_count": (
        {
            "run-20260302_100000-xyz/files/wandb-summary.json": json.dumps(
                results(137) | {"total_flos": flos(50, 1, 1.3e9)}
            ),
            "run-20260302_100000-xyz/files/config.yaml": "wandb_version: 1\n"
            + "".join(f"{key}: {json.dumps({'value': value})}\n" for key, value in TRACKED.items()),
        },
        {"num_tokens": 16_000, "method": "lora", "model": "llama3.2-1b"},
    ),
    "flos_by_printed_config": (
        {
            "a.log": f"Model config LlamaConfig {json.dumps(SHAPE, indent=2)}\n"
            + hf_header(8, 8, 1)
            + hf_steps(23)
            + f"{results(131, 2.6) | {'total_flos': flos(50, 1, 1272)}}\n"
        },
        {"num_tokens": 16_000},
    ),
    # Whole tokens prove the count, although no file gives the batch.
    "flos_without_a_batch": (
        without_arguments(saved(145, flos=flos(301), closing={"train_samples_per_second": None})),
        {"num_tokens": 96_320},
    ),
    # Its rates count the 1,000 planned steps, of which it ran 250.
    "stopped_early_by_its_header": (
        {
            "a.log": hf_header(8, 8, 1)
            + "  Num examples = 4,000\n  Num Epochs = 2\n  Total optimization steps = 1,000\n"
            + f"{PLANNED | {'epoch': 0.5}}\n"
        },
        {"step_seconds": 2},
    ),
    "stopped_early_by_its_checkpoint": (
        {
            "out/checkpoint-20/trainer_state.json": state(20, loss=1.5, epoch=0.04, max_steps=1000),
            "out/train_results.json": json.dumps(PLANNED | {"epoch": 0.4, "train_loss": 1.25}),
        },
        {"step_seconds": 2.5},
    ),
    "stopped_too_early_to_tell": (
        {
            "a.log": hf_header(8, 8, 1)
            + "  Num examples = 4,000\n  Num Epochs = 2\n  Total optimization steps = 1,000\n"
            + f"{PLANNED | {'epoch': 0.02, 'train_runtime': 500.1, 'train_loss': 3.25}}\n"
        },
        {"step_seconds": None, "samples_per_second": None},
    ),
    # Each epoch has a batch of 16 and one of 9.
    "short_batches_of_a_slow_run": (
        {
            "train_results.json": json.dumps(results(1000, 2.75, 12.5)),
            "tunehouse.toml": "[set]\nglobal_batch_size = 16\n",
        },
        {"step_seconds": 25},
    ),
    # Of 170 samples, each step takes 128. The rate of 0.003 steps a second alone would allow two replicas.
    "dropped_samples_of_a_slow_run": (
        {
            "trainer_state.json": json.dumps(
                {
                    "log_history": [
                        results(2600, 2.8)
                        | {
                            "step": 9,
                            "epoch": 2.3,
                            "train_samples_per_second": 0.577,
                            "train_steps_per_second": 0.003,
                        }
                    ]
                }
            ),
            "tunehouse.toml": "[set]\nmicro_batch_size = 1\ngrad_accum = 128\n",
        },
        {"num_gpus": 1, "samples_per_second": 9 * 128 / 2600},
    ),
    "memory_of_an_earlier_axolotl": (
        {"a.log": hf_steps(28).replace("'epoch'", "'memory/device_mem_reserved(gib)': 40.5, 'epoch'")},
        {"peak_memory_gib": 40.5},
    ),
    "torchtune_last_drawing": (
        {
            "a.log": "Running LoRAFinetuneRecipeDistributed with resolved config:\nbatch_size: 5\n"
            "1|90|Loss: 0.75:  90%|##| 90/100 [1:00:00<06:40, 40.00s/it]\n"
        },
        {"step_seconds": 40},
    ),
    "evaluation_in_the_runtime": (
        saved(132, flos=flos(300), more=[{"eval_loss": 1, "eval_runtime": 32, "epoch": 1, "step": 40}]),
        {"tokens_per_second": 960, "step_seconds": 2.5, "runtime_seconds": 132, "problem": None},
    ),
    "evaluation_in_the_consoles_runtime": (
        {
            "a.log": "{'eval_loss': 3, 'eval_runtime': 50.0}\n"
            + hf_steps(24)
            + SCORES
            + hf_summary(133, loss=24)
            + SCORES.replace("1.5", "1.4")
        },
        {"tokens_per_second": 100_000 / 33},
    ),
    # Its loss of 0.9 is of all 40 steps, of which the first 20 alone had 2.9 on average.
    "resumed_by_its_loss": (
        {
            "out/checkpoint-20/trainer_state.json": state(20),
            "out/train_results.json": json.dumps(results(134, 1.15)),
        },
        {"step_seconds": None, "problem": "it was resumed, so its totals give no rate"},
    ),
    "resumed_by_its_arguments": (
        {
            "out/training_args.bin": arguments("out", resume_from_checkpoint="out/checkpoint-20"),
            "out/train_results.json": json.dumps(results(135)),
        },
        {"step_seconds": None},
    ),
    "bar_on_standard_error": (
        {"job.out": hf_steps(25) + hf_summary(262, 0, 25), "job.err": console(is_logged=False) + "\n"},
        {"step_seconds": 5, "rate_basis": "steady state"},
    ),
    "banner_on_standard_error": (
        {"job.out": hf_steps(27), "job.err": (FIXTURES / "cases/logs/unsloth_banner.log").read_text()},
        {"framework": "unsloth", "num_gpus": 1, "global_batch_size": 32},
    ),
    "other_bar_on_standard_error": (
        {
            "job.out": hf_steps(26) + hf_summary(2620, loss=26),
            "job.err": console(is_logged=False, last=39) + "\n",
        },
        {"step_seconds": None},
    ),
    "buffered_lines": (
        {
            "a.log": "".join(
                f"{at(-(-n // 10) * 5):%Y-%m-%dT%H:%M:%S.%f}Z step {n} | loss 6.{n}\n" for n in range(1, 31)
            )
        },
        {"step_seconds": 0.5},
    ),
    "steps_in_csv": (
        {
            "metrics.csv": "My run\nstep, train_loss, step_time_ms\n"
            + "".join(f"{n},7.{n},{250 + 900 * (n == 1)}\n" for n in range(1, 9))
        },
        {"step_seconds": 0.25},
    ),
    "steps_in_json_lines_and_console": (
        {
            "out/log.jsonl": "".join(
                json.dumps({"step": n, "loss": 8 - n / 99, "time": 1.78e9 + n / 2}) + "\n"
                for n in range(1, 41)
            ),
            "out/train.log": "".join(
                f"step {n} | loss {8 - n / 99:.4f} | 500 ms/step\n" for n in (10, 20, 30, 40)
            ),
        },
        {"step_seconds": 0.5},
    ),
    "torchtune_masked_prompts": (
        {
            "a.log": "Running LoRAFinetuneRecipeSingleDevice with resolved config:\nbatch_size: 3\n  packed: false\n"
            "gradient_accumulation_steps: 1\n"
            + stamped(f"Step {n} | loss:4.{n} tokens_per_second_per_gpu:300 " for n in (1, 2, 3))
        },
        {"tokens_per_second": None, "samples_per_second": 3 / 2.25},
    ),
    "trl_new": (
        saved(109, 2, 1, count=("num_tokens", 4000), card="- TRL: 1.13.0", **TP),
        {"num_tokens": 160_000},
    ),
    "trl_old": (
        saved(110, 2, 1, count=("num_tokens", 4000), card="- TRL: 1.12.0", **TP),
        {"num_tokens": 80_000},
    ),
    "trl_unknown": (saved(111, 2, 1, count=("num_tokens", 4000), **TP), NOMINAL),
    "ring_old": (saved(112, 2, 1, count=SEEN, card="- Transformers 5.2.0", **RING), {"num_tokens": 80_000}),
    "ring_new": (saved(113, 2, 1, count=SEEN, card="- Transformers 5.3.0", **RING), {"num_tokens": 160_000}),
    "dpo_nominal": (saved(114, precompute_ref_log_probs=False), {"tokens_per_second": 320 * 2 * 1024 / 114}),
    "rates_disagree": (
        saved(115, 8, 3),
        {"num_gpus": 8, "problem": "it has 8 GPUs, but the batch size suggests 3"},
    ),
    # 1,100 samples in 5 steps: 7 or 8 replicas of 32.
    "short_epoch_alone": (
        {
            "train_results.json": json.dumps(results(50, 2.25, 220) | {"epoch": 8}),
            "tunehouse.toml": "[set]\nmicro_batch_size = 4\ngrad_accum = 8\n",
        },
        {"num_gpus": None},
    ),
    # Its samples/s counts the examples, of which a pack holds three.
    "packed_by_the_sampler": (
        saved(116, 1, 3, sample_packing=True)
        | {"job.yaml": "base_model: m\nsequence_len: 1024\noutput_dir: out\n"},
        {"samples_per_second": 320 / 116, "tokens_per_second": 320 * 1024 / 116, "problem": None},
    ),
    "evaluation_in_steps": (
        {"a.log": evaluated(console(360.5, 11.0), 20)},
        {"step_seconds": 5, "problem": None},
    ),
    "evaluation_in_bar": ({"a.log": evaluated(console(361.5, is_logged=False), 23)}, {"step_seconds": 5}),
    "oom_after_the_summary": (
        {"a.log": hf_steps(12) + hf_summary(51, loss=12) + OOM},
        {"outcome": "ran", "problem": "it ran out of memory after its training had ended"},
    ),
    "oom_in_the_next_training": (
        {"a.log": hf_steps(13) + hf_summary(52, loss=13) + IN_THE_LOOP + OOM},
        {"outcome": "ran", "problem": None},
        {"outcome_reason": "out of memory"},
    ),
    "oom_after_another_bar": (
        {"a.log": bar(9, 90, 10) + bar(10, 100, 10) + "\n" + bar(0, 0) + "\n" + IN_THE_LOOP + OOM},
        {"outcome_reason": "out of memory", "step_seconds": None},
    ),
    # A notebook's console, which W&B keeps twice, with an error of a later cell.
    "oom_that_was_caught": (
        {
            "run-20260302_100000-abc/files/wandb-summary.json": json.dumps(results(53.5, 21.0)),
            **{
                f"{place}/files/output.log": hf_header(1, 7, 7) + "Error loading model: CUDA out of memory.\n"
                for place in ("run-20260302_100000-abc", "wandb/latest-run")
            },
        },
        {"outcome": "ran", "grad_accum": 7},
    ),
    # Its log has no loss that would tell it from the other project's run.
    "outputs_of_another_project": (
        {
            "one/nb/a.log": hf_header(3, 3, 1)
            + hf_steps(0, 1)
            + "Saving model checkpoint to outputs/checkpoint-9\n",
            "two/outputs/checkpoint-20/trainer_state.json": state(20, loss=31.0),
            "two/outputs/checkpoint-20/adapter_config.json": json.dumps(LORA),
        },
        {"model": None, "global_batch_size": 3},
        {"model": "llama3-8b", "global_batch_size": None},
    ),
    "killed": (
        {"a.log": hf_header() + "Total optimization steps = 40\n" + console(loss=14.0, last=25)},
        {
            "outcome": "ran",
            "problem": "it has no end after step 25 of 40, so it was killed or is still running",
        },
    ),
    "named_gpu": ({"a.log": SMI + hf_steps(15)}, {"gpu_model": "A100-SXM-80GB"}),
    "two_named_gpus": ({"a.log": SMI + "GPU 1: Tesla T4\n" + hf_steps(16)}, {"gpu_model": None}),
    "stamped": (
        {
            "a.log": stamped(
                [
                    *(bar(step, 2 * step)[1:] for step in range(1, 9)),
                    *IN_THE_LOOP.splitlines(),
                    "KeyboardInterrupt",
                ]
            )
        },
        {"step_seconds": 2.25, "problem": "it was interrupted at step 8 of 40"},
    ),
    "torchtune_masked_packs": (
        {
            "a.log": "Running LoRAFinetuneRecipeSingleDevice with resolved config:\nbatch_size: 2\n  packed: true\n"
            "gradient_accumulation_steps: 1\n  max_seq_len: 1000\n"
            + stamped(f"Step {n} | loss:3.{n} tokens_per_second_per_gpu:300 " for n in (1, 2, 3))
        },
        {"tokens_per_second": 2000 / 2.25, "tokens_basis": "packed"},
    ),
    "torchtune_tensor_parallel": (
        {
            "out/torchtune_config.yaml": "checkpointer: {}\nmetric_logger: {}\nmodel: {}\ntensor_parallel_dim: 4\n",
            "out/logs/log_1.txt": "".join(
                f"Step {n} | loss:2.{n} tokens_per_second_per_gpu:4000 \n" for n in (1, 2, 3)
            ),
        },
        {"tokens_per_second_per_gpu": 1000},
    ),
}
# One of two runs that differ in a switch has lost its log.
MIXED = {
    **folder("plain", 262.25, 17.0, max_length=77),
    "plain.log": console(262.25, 17.0),
    **folder("checkpointed", 300.25, 18.0, max_length=77, gradient_checkpointing=True),
    **folder("plain_again", 263.25, 19.0, max_length=77),
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    root = tmp_path_factory.mktemp("rates")
    for name, (files, *_) in (CASES | {"mixed": [MIXED]}).items():
        write(root / "in" / name / "a/b/c/d/project", files)
    return Folder(root / "warehouse", root / "in")


@pytest.mark.parametrize("name", CASES)
def test_what_its_runs_have(cases, name):
    for run, expected in zip(cases.runs(f"in/{name}/"), CASES[name][1:], strict=True):
        assert_has(run, expected)


def test_explain_shows_how_the_tokens_were_counted(cases):
    notes = cases.warehouse.explain(cases.run("in/flos/")["run_id"])[1]
    assert f"(6 × {BASE + ADAPTER:,} parameters outside the embedding) = 96,000 tokens" in " ".join(notes)


@pytest.mark.slow
def test_a_steady_rate_is_neither_paired_nor_pooled_with_a_whole_runs(cases):
    (row,) = cases.warehouse.query("compare", axis="gradient_checkpointing", seq_len=77).to_dicts()
    assert (row["n_pairs"], row["n_mixed_timing"]) == (0, 1)
    sql = "SELECT tokens_per_second, n_measured, rate_basis FROM configs WHERE seq_len = 77 AND n_runs = 2"
    assert cases.warehouse.sql(sql).rows() == [(160, 1, "steady state")]
