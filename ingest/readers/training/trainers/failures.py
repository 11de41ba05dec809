"""The lines that any trainer's log may have, above all those of a bad end. They are read like a trainer's."""

from ingest.readers.training.trainer import Trainer

# Before the message there may be a rank, a time and the error's type, but no other cell of a table.
_OPENING = r"""^(?:[^,;|\t"']|\d,\d){0,200}?"""
_ON_DEVICE = (
    r"(?:(?:CUDA|HIP|XPU|MPS backend|CUDA error:) out of memory|OutOfMemoryError: |"
    r"RESOURCE_EXHAUSTED: .*(?i:out of memory|allocat|memory space))"
)
_ON_HOST = (
    r"slurmstepd.*(?:oom[-_]kill event|Exceeded job memory limit)|srun: error: .*: Out Of Memory"
    r"|DefaultCPUAllocator: (?:can't allocate|not enough) memory"
)
# An allocator that warns of it goes on to try again.
_NO_WARNING = r"(?!.*(?:(?i:warning|retrying)|\[W\d*[ \]]))"
# A script that has caught the error prints its message without its type.
_CAUGHT = r"(?=(?P<_is_caught>(?!.*\wError\b)\s*\S)?)"
_LITERALS = ("out of memory", "OutOfMemoryError: ", "RESOURCE_EXHAUSTED: ")
_RANK = r"^(?:\s*\d+: |\[[\w |,]+\]:? ?|[a-z][\w.-]*\d: )*"
_ERROR = r"\w{0,60}(?:Error|Exception)"

TRAINER = Trainer(
    name="",
    literals=(
        *_LITERALS,
        *("slurmstepd", "Out Of Memory", "Traceback (most recent call last)", "Error", "Exception"),
        *("KeyboardInterrupt", "--- Logging error ---", "Run data is saved locally in "),
        *("aving checkpoint", "aving model", "aved checkpoint", "heckpoint saved", "Writing model shards"),
        *("valuating", "alidating", "val loss", "val_loss", "eval loss", "alidation loss"),
    ),
    evidence=rf"{_OPENING}(?:Error: {_ON_DEVICE}|OutOfMemoryError: )",
    evidence_literals=_LITERALS,
    whole="out of memory",
    marks={
        rf"^{_NO_WARNING}{_CAUGHT}{_OPENING}{_ON_DEVICE}": "out_of_memory",
        _ON_HOST: "host_out_of_memory",
        r"Exception ignored (?:in|on)|--- Logging error ---|Exception in thread": "harmless_traceback",
        r"Traceback \(most recent call last\)": "crash",
        rf"{_RANK}(?:KeyboardInterrupt\s*$|[\w.]*SignalException: )": "interrupt",
        r"slurmstepd.* CANCELLED AT (?!.*NODE FAIL)": "interrupt",
        # Only the type is kept: the message may hold anything. A launcher's own error names no cause.
        rf"{_RANK}(?:\w+\.)*(?!ChildFailed|CalledProcess)(?P<failure_reason>{_ERROR})(?:: |\s*$)": "cause",
        r"wandb\S* Run data is saved locally in \S*run-\d{8}_\d{6}-(?P<tracker_id>[\w-]{1,64})": None,
        # They tell what a slow step was spent on.
        r"(?i)\bsav(?:ing|ed) (?:model|checkpoint)|\bcheckpoint saved|Writing model shards": "checkpoint",
        r"(?i)\b(?:evaluating|validating|(?:e?val|validation)[ _]loss)\b": "evaluation",
    },
)


def ending_of(text: str) -> tuple[str | None, str | None]:
    """How the last lines of a console say that its run ended, if badly, and the type of the error."""
    marks = [mark for line in text.splitlines() if (mark := TRAINER.mark(line[:4000]))]
    events = [mark.event for mark in marks]
    if events.count("crash") <= events.count("harmless_traceback"):
        events = [event for event in events if event != "crash"]
    ending = next(
        (kind for kind in ("out_of_memory", "host_out_of_memory", "interrupt", "crash") if kind in events),
        None,
    )
    causes = (mark.facts["failure_reason"] for mark in marks if mark.event == "cause")
    return ending, next(causes, None) if ending == "crash" else None
