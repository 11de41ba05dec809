"""Output folders of Trainer, TRL and PEFT: which files are one run, which value counts, and what is checked."""

import json
import random

import pytest
from pytest import approx

from tests.ingest.readers.run_folder.folders import (
    adapter,
    arguments,
    bar,
    config,
    console,
    folder,
    results,
    state,
    write,
)
from tests.ingest.readers.training.writers import (
    OOM,
    Folder,
    hf_header,
    hf_steps,
    megatron,
    megatron_header,
    some,
)
from tests.support import FIXTURES

CASES = FIXTURES / "cases"
KEY = "hf_" + "aB3" * 12
IN_THE_LOOP = 'Traceback (most recent call last):\n  File "trainer.py", line 9, in _inner_training_loop\n'


def moved(files, old, new):
    return {name.replace(old, new, 1): content for name, content in files.items()}


def job(number, gpus):
    return (
        f"JobId={number} JobName=train\n   JobState=COMPLETED Reason=None\n   RunTime=00:10:00 TimeLimit=01:00:00\n"
        "   SubmitTime=2026-03-02T09:00:00\n   StartTime=2026-03-02T10:00:00 EndTime=2026-03-02T10:10:00\n"
        f"   NumNodes=1 NumCPUs=8\n   TRES=cpu=8,node=1,gres/gpu={gpus}\n"
    )


STALE = {
    **folder("stale/out", 301.0, 4.0),
    "stale/out/checkpoint-30/trainer_state.json": state(30, loss=9.0),
    "stale/out/checkpoint-30/training_args.bin": arguments("stale/out", per_device_train_batch_size=1),
    "stale/out/checkpoint-30/adapter_config.json": adapter(r=64),
}
FILES = {
    **folder(
        "seed/a",
        hub_token=KEY,
        logging_dir="/home/someone/logs",
        notes="two words",
        host="node7",
        loss_type="nll",
    ),
    **folder("seed/b", 261.5, loss_type="dft", seed=7),
    "seed/elsewhere/1.log": console(260.1234),
    "seed/elsewhere/2.log": console(261.5),
    **{f"unfinished/{name}/checkpoint-10/trainer_state.json": state(10, loss=5.0) for name in "ab"},
    "no_history/checkpoint-7/trainer_state.json": state(7, train_batch_size=3),
    **STALE,
    **moved(STALE, "stale", "backup"),
    "full/trainer_state.json": state(40, 302.0),
    "full/config.json": config(),
    "full/README.md": "---\nbase_model: someone/little\ntags:\n- generated_from_trainer\n---\n",
    "nameless/trainer_state.json": state(40, 303.0),
    "nameless/config.json": config(),
    "quantised/trainer_state.json": state(40, 303.5),
    "quantised/config.json": config(quantization_config={"load_in_4bit": True}),
    "quantised/adapter_config.json": adapter(),
    "base/plain/config.json": config(),
    "apart/out/checkpoint-20/trainer_state.json": state(20, loss=5.5),
    "apart/out/final/training_args.bin": arguments("out", max_length=100),
    "apart/out/final/adapter_config.json": adapter(),
    "below/trainer_state.json": state(40, 304.0),
    "below/lora_model/adapter_config.json": adapter(),
    **folder("lowered", 305.0, per_device_train_batch_size=16),
    "lowered/trainer_state.json": state(40, 305.0, train_batch_size=2),
    **folder("resumed/out", 160.5, 6.0),
    "resumed/out.log": console(loss=6.0, last=25) + IN_THE_LOOP + "RuntimeError: NCCL\n",
    "resumed/second.log": console(160.5, 6.0, first=21),
    "stopped_early/trainer_state.json": state(20, 306.0, loss=30.0),
    "project_a/outputs/tuned/checkpoint-10/trainer_state.json": state(10, loss=6.5),
    "project_b/outputs/other/checkpoint-10/trainer_state.json": state(10, loss=6.6),
    "project_b/logs/tuned.log": console(loss=6.5, last=35),
    "project_b/logs/other.log": console(loss=6.6, last=35),
    "quiet/done.log": console(262.0, is_logged=False) + bar(50, 500, 50) + "\n",
    "quiet/crashed.log": console(last=30, is_logged=False) + IN_THE_LOOP + f"ValueError: {KEY}\n",
    "quiet/stopped.log": console(last=31, is_logged=False) + IN_THE_LOOP + "KeyboardInterrupt\n",
    "quiet/header.log": hf_header() + console(last=9, is_logged=False),
    "quiet/going.log": console(loss=7.0, last=33),
    "quiet/saving.log": hf_header()
    + console(loss=7.5).replace("Loading", "Total optimization steps = 40\nLoading")
    + IN_THE_LOOP,
    "quiet/ignored.log": console(loss=7.7, last=33)
    + "\nException ignored in: <x>\nTraceback (most recent call last):\n",
    **folder("lost_set", 307.0),
    "lost_set/tunehouse.toml": '[set]\nseq_len = 999\ngpu_model = "H100"\n'
    '[override]\nmodel = "mine"\ntokens_per_second = 7\n',
    "gpus/too_few/train.log": megatron_header(gpus=1).replace("size: 0", "size: 1") + megatron(2.01),
    "gpus/ranks/train.log": "".join(f"[rank7]: {line}" for line in (OOM * 2).splitlines(True)).join(
        [hf_steps(8.1), ""]
    ),
    "gpus/ranks/tunehouse.toml": "[set]\nnum_gpus = 4\n",
    "gpus/batch/train.log": hf_header(2, 16, 1) + hf_steps(8.2),
    "gpus/batch/tunehouse.toml": "[set]\nnum_gpus = 4\n",
    "gpus/part/slurm-601.out": hf_header(2, 4, 1) + hf_steps(8.3),
    "gpus/more/slurm-602.out": megatron_header() + megatron(2.02),
    "gpus/jobs.txt": job(601, 8) + job(602, 4),
    "gpus/rated/train_results.json": json.dumps(results(50.0, batch=32)),
    "gpus/rated/tunehouse.toml": "[set]\nmicro_batch_size = 2\ngrad_accum = 4\n",
    "tp/hf_tp2.log": (CASES / "logs/hf_tp2.log").read_bytes(),
    "tp/tunehouse.toml": "[set]\nnum_gpus = 8\ntp_size = 2\nseq_len = 1024\n",
    **{
        str(path.relative_to(CASES)): path.read_bytes()
        for pattern in (
            *("logs/trl_four_digits*", "logs/hf_autobatch*", "logs/hf_default_summary*"),
            *("folders/hf_header_beside_state/*", "folders/trl_last_step_unlogged/*"),
        )
        for path in CASES.glob(pattern)
    },
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    root = tmp_path_factory.mktemp("folders")
    return Folder(root / "warehouse", write(root / "in", FILES))


@pytest.mark.slow
def test_a_folder_and_its_log_give_one_run_with_all_its_facts(cases):
    run = cases.run("seed/elsewhere/1")
    names = (
        "run_name",
        "model",
        "method",
        "num_gpus",
        "micro_batch_size",
        "global_batch_size",
        "seq_len",
        "dtype",
    )
    assert some(run, *names) == ("a", "tiny", "lora", 1, 2, 8, 128, "bf16")
    assert json.loads(run["settings_json"]) == {
        "gradient_checkpointing": "false",
        "packing": "false",
        "r": "8",
    }
    assert some(run, "step_seconds", "samples_per_second", "tokens_per_second", "rate_basis") == (
        5,
        1.6,
        160,
        "steady state",
    )
    assert cases.result.failed == {}


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("seed/", 2),
        ("unfinished/", 2),
        ("apart/", 1),
        ("project_a/", 1),
        ("project_b/", 2),
        ("below/", 1),
        ("resumed/", 1),
        ("lowered/", 1),
        ("base/", 0),
    ],
)
def test_how_many_runs(cases, name, count):
    assert len(cases.runs(name)) == count


def test_no_path_text_or_secret_is_kept_and_repeats_name_the_key_that_differs(cases):
    first, second = cases.runs("seed/")
    extra = cases.warehouse.sql(
        "SELECT CAST(extra AS TEXT) FROM runs WHERE run_name = 'a' AND model = 'tiny'"
    ).item()
    assert extra == "{bf16=true, loss_type=nll, seed=42}"
    assert first["config_id"] == second["config_id"]
    assert first["problem"] == second["problem"] == "its repeats differ in loss_type"
    stored = str(cases.warehouse.sql("FROM stored.trainer_logs").rows())
    assert not [text for text in (KEY, "someone/logs", "two words", "node7", "seed/a") if text in stored]


def test_a_checkpoint_of_an_earlier_run_is_another_run_and_a_copied_folder_is_none(cases):
    runs = cases.runs("stale/") + cases.runs("backup/")
    found = sorted((run["micro_batch_size"], json.loads(run["settings_json"])["r"]) for run in runs)
    assert found == [(1, "64"), (2, "8")]


def test_a_config_gives_its_runs_model_a_shape_and_adds_no_other(cases):
    assert some(cases.run("full/"), "model", "method", "dtype") == ("someone/little", "full", "bf16")
    assert some(cases.run("nameless/"), "model", "method") == (None, "full")
    own = cases.warehouse.sql("SELECT name, parameters FROM models WHERE source_id IS NOT NULL ORDER BY name")
    assert own.rows() == [("plain", 1352), ("someone/little", 1352), ("tiny", 1352)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("no_history/", {"micro_batch_size": 3, "outcome": "ran", "step_seconds": None}),
        ("quantised/", {"method": "qlora"}),
        ("apart/", {"model": "tiny", "seq_len": 100}),
        ("below/", {"model": "tiny", "method": "lora"}),
        ("lowered/", {"micro_batch_size": 2, "global_batch_size": 8}),
        ("resumed/", {"outcome": "ran", "step_seconds": 5, "model": "tiny"}),
        # Its rates count the 40 steps that were planned.
        ("stopped_early/", {"samples_per_second": None, "step_seconds": 306 / 20}),
        ("quiet/done", {"step_seconds": 5, "n_steps": 39, "rate_basis": "steady state"}),
        ("quiet/crashed", {"outcome_reason": "it crashed: ValueError", "step_seconds": 5}),
        ("quiet/stopped", {"outcome": "ran", "step_seconds": 5}),
        ("quiet/header", {"outcome": "ran", "step_seconds": 5, "global_batch_size": 32}),
        ("quiet/going", {"outcome": "ran", "problem": None}),
        ("quiet/saving", {"outcome": "ran", "problem": "the log ends in a traceback"}),
        ("quiet/ignored", {"outcome": "ran", "problem": None}),
        ("lost_set/", {"tokens_per_second": 7}),
        ("lost_set/", {"model": "mine", "seq_len": 128, "gpu_model": "H100-SXM"}),
        ("gpus/too_few", {"num_gpus": None, "problem": "the trainer states 1 GPU, but tp × pp × cp is 2"}),
        ("gpus/ranks", {"num_gpus": None, "problem": "--set gives 4 GPUs, but rank 7 printed a line"}),
        ("gpus/batch", {"num_gpus": 8, "problem": "--set gives 4 GPUs, but the batch size suggests 8"}),
        ("gpus/part", {"num_gpus": 2, "problem": "its job has 8 GPUs, but the batch size suggests 2"}),
        ("gpus/more", {"num_gpus": 8, "problem": "it has 8 GPUs, and its job 4"}),
        ("gpus/rated", {"num_gpus": 4, "global_batch_size": 32}),
        ("tp/", {"tokens_per_second": 8192, "num_gpus": 8, "problem": None}),
        ("logs/trl_four_digits", {"tokens_per_second": approx(8192, rel=1e-3)}),
        ("logs/hf_autobatch", {"num_gpus": 8, "micro_batch_size": 4, "tokens_per_second_per_gpu": 4096}),
        (
            "logs/hf_default_summary",
            {"num_gpus": 16, "global_batch_size": 64, "step_seconds": approx(57, abs=0.1)},
        ),
        (
            "folders/hf_header",
            {"model": "qwen3-14b", "method": "lora", "num_gpus": 7, "global_batch_size": 112},
        ),
        ("folders/hf_header", {"tokens_per_second": approx(4128.2, abs=0.05)}),
        ("folders/trl_last", {"num_tokens": 430_080, "tokens_per_second": 8192}),
    ],
)
def test_what_a_run_has(cases, name, expected):
    run = cases.run(name)
    assert {column: run[column] for column in expected} == expected


def test_run_facts_show_what_lost(cases):
    sql = """
        SELECT DISTINCT name, value, origin, is_used FROM run_facts
        WHERE run_id = $id AND name IN ('model', 'seq_len', 'global_batch_size') ORDER BY ALL
    """
    assert cases.warehouse.sql(sql, {"id": cases.run("lost_set/")["run_id"]}).rows() == [
        ("global_batch_size", "8", "derived", True),
        ("model", "mine", "override", True),
        ("model", "tiny", "recorded", False),
        ("seq_len", "128", "recorded", True),
        ("seq_len", "999", "set", False),
    ]


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("hf_header_beside_state", "24,689,312 tokens ÷ 5,980.7 s = 4,128.2 tokens/s."),
        ("hf_header_beside_state", "On 7 GPUs, that is 589.7 tokens/s per GPU."),
        ("2", "800 counted tokens a step ÷ 5 s = 160 tokens/s."),
        ("2", "Doubt: its repeats differ in loss_type."),
    ],
)
def test_explain_gives_the_arithmetic(cases, name, sentence):
    assert sentence in cases.warehouse.explain(name)[1]


@pytest.mark.slow
def test_the_explain_command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, folder("mine") | {"runs.csv": "model,run_name,tokens_per_second\nm,twice,1\nm,twice,2\n"})
    cli("ingest", "mine", "runs.csv")
    shown = cli("explain", "mine").stdout
    assert "adapter_config.json" in shown
    assert "32,000 tokens ÷ 260.1 s = 123 tokens/s." in shown
    assert "matches 2 runs" in cli("explain", "twice").stderr
    missing = cli("explain", "mines")
    assert (missing.exit_code, "Did you mean mine" in missing.stderr) == (2, True)


@pytest.mark.slow
def test_any_part_of_a_folder_at_any_moment_gives_no_run_twice(warehouse, tmp_path):
    """Forty runs with one seed. Each file arrives in one of three ingests, and a log may be cut until the last."""
    chance, rounds = random.Random(0), [{}, {}, {}]
    for number in range(40):
        runtime = 260.1234 + number
        log = console(runtime, is_logged=number % 4 > 0)
        place = [f"logs/run{number}.log", f"run{number}/train.log", f"jobs/slurm-{100 + number}.out"][
            number % 3
        ]
        for name, content in (folder(f"run{number}", runtime) | {place: log}).items():
            rounds[chance.randrange(3)][name] = content
        for early in rounds[:2]:
            if place in early:
                early[place], rounds[2][place] = log[: chance.randrange(1, len(log))], log
    ids = []
    for files in rounds:
        warehouse.ingest(write(tmp_path / "in", files))
        ids.append(set(warehouse.sql("SELECT run_id FROM runs WHERE run_name IS NOT NULL")["run_id"]))
    runs = warehouse.sql("SELECT run_name, model, step_seconds, run_id FROM runs")
    assert sorted(runs.drop("run_id").rows()) == sorted((f"run{number}", "tiny", 5) for number in range(40))
    # A log that could not yet be placed was a run of its own, and the older id of the two stays.
    assert len(ids[0] - set(runs["run_id"])) < 8
