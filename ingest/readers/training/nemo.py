"""NeMo: `Training epoch 0, iteration 45/99 | ...`, or the same fields in Lightning's progress bar."""

from ingest.readers.training.trainer import NUMBER, Trainer, number

_IS = "[:=] ?"
_CLOSED = r"\s*(?:[|,\]]|$)"
_STEP = (
    rf"global_step{_IS}\d.*train_step_timing in s{_IS}\d|train_step_timing in s{_IS}\d.*global_step{_IS}\d"
)

TRAINER = Trainer(
    name="nemo",
    literals=("train_step_timing in s", "All distributed processes registered", "`Trainer.fit` stopped"),
    evidence=_STEP,
    evidence_literals=("train_step_timing in s",),
    step=_STEP,
    fields={
        "progress": number(f"global_step{_IS}"),
        "logged_seconds": number(f"train_step_timing in s{_IS}", _CLOSED),
        "logged_loss": number(f"reduced_train_loss{_IS}", _CLOSED),
        "logged_batch": number(f"global_batch_size{_IS}", _CLOSED),
        "logged_tflops": number(f"TFLOPS_per_GPU{_IS}", _CLOSED),
        "logged_memory_gib": number(f"(?:max_memory_reserved|peak_memory_usage){_IS}", _CLOSED) / 2**30,
    },
    whole=rf"train_step_timing in s{_IS}{NUMBER}.*(?:\]\s*$|\| consumed_samples: \d)",
    marks={
        r"All distributed processes registered\. Starting with (?P<num_gpus>\d+) processes": "start",
        r"`Trainer\.fit` stopped: ": "finish",
    },
    is_averaged=False,
)
