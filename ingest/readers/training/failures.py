"""The lines in which any trainer's log may end badly. They are read like a trainer that has no steps."""

from ingest.readers.training.trainer import Trainer

# Before the message there may be a rank, a time and the error's type, but no other cell of a table.
_OPENING = r"""^(?:[^,;|\t"']|\d,\d){0,200}?"""
_ON_DEVICE = (
    r"(?:(?:CUDA|HIP|XPU|MPS backend|CUDA error:) out of memory|OutOfMemoryError: |"
    r"RESOURCE_EXHAUSTED: .*(?i:out of memory|allocat|memory space))"
)
_ON_HOST = r"slurmstepd.*(?:oom[-_]kill event|Exceeded job memory limit)|srun: error: .*: Out Of Memory"
_LITERALS = ("out of memory", "OutOfMemoryError: ", "RESOURCE_EXHAUSTED: ")

TRAINER = Trainer(
    name="",
    literals=(*_LITERALS, "slurmstepd", "Out Of Memory", "Traceback (most recent call last)"),
    evidence=rf"{_OPENING}(?:Error: {_ON_DEVICE}|OutOfMemoryError: )",
    evidence_literals=_LITERALS,
    step=r"[^\s\S]",
    fields={},
    whole="out of memory",
    marks={
        # An allocator that warns of it goes on to try again.
        rf"^(?!.*(?:(?i:warning|retrying)|\[W\d*[ \]])){_OPENING}{_ON_DEVICE}": "out_of_memory",
        _ON_HOST: "host_out_of_memory",
        r"Traceback \(most recent call last\)": "crash",
    },
)
