"""NeMo Automodel: `step 8 | epoch 0 | loss ... | tps 31346.32(3918.29/gpu)`, its recipe and `training.jsonl`."""

import re
from datetime import datetime

from ingest.readers.training.lookups import Record, as_number, found, is_on, renamed
from ingest.readers.training.trainer import NUMBER, Facts, Trainer, number
from ingest.vocabulary.config_keys import facts_of

_STEP = rf"step \d+ \| epoch \d+ \| .*\| tps {NUMBER}"
_NAMES = {
    "model.pretrained_model_name_or_path": "model",
    "model.torch_dtype": "dtype",
    "model.attn_implementation": "settings.attn_implementation",
    "step_scheduler.global_batch_size": "global_batch_size",
    "step_scheduler.local_batch_size": "micro_batch_size",
    "step_scheduler.grad_acc_steps": "grad_accum",
    "dataset.seq_length": "seq_len",
    "peft.dim": "settings.r",
    "distributed.activation_checkpointing": "settings.gradient_checkpointing",
    "checkpoint.checkpoint_dir": "output_dir",
    **{f"distributed.{degree}_size": f"{degree}_size" for degree in ("tp", "pp", "cp", "ep")},
}


def _first_step_facts(text: str) -> Facts:
    rates = re.search(r"tps ([\d.]+) ?\(([\d.]+)/gpu\)", text)
    whole, per_gpu = (as_number(rate) for rate in rates.groups()) if rates else (None, None)
    return {"rated_gpus": round(whole / per_gpu)} if whole and per_gpu else {}


def _settle(facts: Facts) -> Facts:
    said: Facts = {}
    if "_model" in facts:
        said = facts_of({"model": facts["_model"]}, {"model": "model"})
    if "_peft" in facts:
        said["method"] = "lora"
    if "_pack" in facts:
        said |= {"seq_len": int(facts["_pack"]), "settings.packing": True}
    return facts | said


def _read_config(config: Record) -> Facts:
    facts = facts_of({path: found(config, path) for path in _NAMES}, _NAMES)
    if any(key.partition(".")[0] == "peft" and is_on(value) for key, value in config.items()):
        facts["method"] = "lora"
    elif "model" in facts:
        facts["method"] = "full"
    if is_on(found(config, "fp8.enabled")):
        facts["dtype"] = "fp8"
    if pack := as_number(found(config, "packed_sequence.packed_sequence_size")):
        facts |= facts_of({"max_length": pack, "packing": True})
    return facts


def _read_step(record: Record) -> dict[str, float]:
    names = {"step": "step", "wall_time": "wall_time", "loss": "logged_loss", "mem": "logged_memory_gib"}
    step = renamed(record, names | {"tps": "logged_job_rate", "tps_per_gpu": "logged_device_rate"})
    if re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", stamp := str(record.get("timestamp"))):
        step["wall_time"] = datetime.fromisoformat(stamp).timestamp()
    return step


TRAINER = Trainer(
    name="nemo-automodel",
    literals=(
        "| tps ",
        "Experiment_details:",
        "World size: ",
        "Model name: ",
        "_batch_size: ",
        "p_size: ",
        "packed_sequence_size: ",
        "lora.PeftConfig",
        "- nemo_automodel: ",
        "- Gradient accumulation steps: ",
    ),
    evidence=rf"{_STEP}|- nemo_automodel: \d",
    evidence_literals=("| tps ", "- nemo_automodel: "),
    step=_STEP,
    fields={
        "progress": number(r"\bstep ", r" \| epoch"),
        "logged_loss": number(r"\| loss "),
        "logged_job_rate": number(r"\| tps "),
        "logged_memory_gib": number(r"\| mem:? ", " GiB"),
        "is_warmup": number(r"\bstep ", r" \| epoch") == 0,
    },
    whole=rf"\| tps {NUMBER} ?(?:\(.*\)|\|)",
    marks={
        r"Experiment_details:": "start",
        r"\| World size: (?P<num_gpus>\d+)": None,
        r"\| Model name: (?!null)(?P<_model>\S+)": None,
        r" global_batch_size: '?(?P<global_batch_size>\d+)": None,
        r" local_batch_size: '?(?P<micro_batch_size>\d+)": None,
        **{rf" {degree}_size: '?(?P<{degree}_size>\d+)": None for degree in ("tp", "pp", "cp", "ep")},
        r" packed_sequence_size: '?(?P<_pack>[1-9]\d{0,8})": None,
        r"(?P<_peft>lora\.PeftConfig)": None,
        r"- nemo_automodel: (?P<framework_version>\d[\w.+]*)": None,
        r"- Gradient accumulation steps: (?P<grad_accum>\d+)": None,
    },
    first_step_facts=_first_step_facts,
    settle=_settle,
    warmup_records=0,
    logs_totals=False,
    is_averaged=False,
    config_keys=(("step_scheduler", "model"),),
    read_config=_read_config,
    step_key="num_tokens_per_step",
    read_step=_read_step,
)
