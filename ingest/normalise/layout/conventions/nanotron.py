"""The table that nanotron's `log_throughput` appends to, with the run names of its scaling benchmarks."""

from ingest.normalise.layout.conventions.convention import Convention

_RESULTS = ("hTFLOPs", "Mem Alloc (GB)", "Total Params", "Local Params", "Total Params Numeric", "oom_error")

CONVENTION = Convention(
    lambda table, keys: table == "runs" and {"mtflops", "htflops"} <= keys,
    map={
        "name": "run_name",
        "mTFLOPs": "tflops_per_gpu",
        "Mem Res (GB)": "peak_memory_gib",
        **dict.fromkeys(_RESULTS, "extra"),
    },
    # It divides by 1024³.
    units={"Mem Res (GB)": "GiB", "Mem Alloc (GB)": "GiB"},
    # A failed run leaves its key-value heads empty, so only its name tells it from the model's other runs.
    extract={"model": r"name:^([\d.]+[GMB])_", "gqa": r"name:_gqa(\d+)"},
    defaults={"framework": "nanotron", "method": "pretrain"},
)
