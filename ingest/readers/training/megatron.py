"""Megatron-LM and Megatron Bridge: `iteration 20/ 400 | consumed samples: ...`, after a list of arguments."""

from ingest.readers.training.trainer import NAME, Trainer, number

_ARGUMENTS = {
    "world_size": "num_gpus",
    "seq_length": "seq_len",
    "micro_batch_size": "micro_batch_size",
    "global_batch_size": "global_batch_size",
    "tensor_model_parallel_size": "tp_size",
    "pipeline_model_parallel_size": "pp_size",
    "context_parallel_size": "cp_size",
    "expert_model_parallel_size": "ep_size",
    "virtual_pipeline_model_parallel_size": "vp_size",
    "expert_tensor_parallel_size": "etp_size",
}
_STEP = r"iteration +\d+/ *\d+ \| consumed samples:"
_CLOSED = r" *\|"

TRAINER = Trainer(
    name="megatron",
    literals=(
        "| consumed samples:",
        "using world size: ",
        "loaded checkpoint from",
        "saved checkpoint",
        "[after training is done]",
        *(f" {name} ..." for name in (*_ARGUMENTS, "bf16", "fp16", "fp8", "wandb_exp_name")),
    ),
    evidence=rf"{_STEP}|using world size: \d+, data-parallel",
    evidence_literals=("| consumed samples:", "using world size: "),
    step=_STEP,
    fields={
        "progress": number("iteration +", "/"),
        "logged_seconds": (number(r"elapsed time per iteration \(ms\): *", _CLOSED) / 1000).round(9),
        "logged_tflops": number(r"(?:\(TFLOP/s/GPU\)|TFLOPs): *", _CLOSED),
        "logged_batch": number("global batch size: *", _CLOSED),
        "logged_loss": number("lm[ _]loss: *", _CLOSED),
        "nan_steps": number("number of nan iterations: *", _CLOSED),
    },
    whole=r"nan iterations: *\d+ \|",
    marks={
        r"using world size: (?P<num_gpus>\d+), data-parallel": "start",
        **{rf" {theirs} \.{{3,}} (?P<{ours}>\d+)\s*$": None for theirs, ours in _ARGUMENTS.items()},
        r" (?P<dtype>bf16|fp16) \.{3,} True": None,
        # The list is alphabetical, so this line comes last and counts.
        r" (?P<dtype>fp8) \.{3,} (?:hybrid|e4m3)": None,
        rf" wandb_exp_name \.{{3,}} (?!None)(?P<run_name>{NAME})$": None,
        r"successfully loaded checkpoint from .* at iteration +(?P<step>[1-9]\d*)": "restore",
        r"successfully saved checkpoint (?:at|from) iteration +(?P<step>\d+)": "checkpoint",
        r"\[after training is done\]": "finish",
    },
)
