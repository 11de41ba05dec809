"""One benchmark run, failed ones too."""

from dataclasses import replace

from ingest.schema import configuration as shared
from ingest.schema.configuration import batch, count, size
from ingest.schema.jobs import CLUSTER
from ingest.schema.model import Column, Table


def _amount(name: str, description: str, aliases: str = "", unit: str | None = None) -> Column:
    return Column(name, "float", description, "measure", aliases, unit, minimum=0, zero_is_unknown=True)


def _share(name: str, description: str, aliases: str = "", maximum: float | None = 100) -> Column:
    return Column(name, "float", description, "measure", aliases, "percent", minimum=0, maximum=maximum)


def _across_gpus(quantity: str, suffix: str, what: str, theirs: str) -> tuple[Column, ...]:
    """The lowest, mean and highest, across the GPUs, of each GPU's mean over time."""
    words = {"min": "Lowest", "avg": "Mean", "max": "Highest"}
    return tuple(
        Column(
            f"gpu_{quantity}_{statistic}_{suffix}",
            "float",
            f"{word}, across GPUs, of each GPU's mean {what}.",
            "measure",
            f"{theirs}_{statistic}",
            "watts" if suffix == "watts" else "percent",
            minimum=0,
            maximum=None if quantity == "power" else 100,
            zero_is_unknown=quantity == "power",
        )
        for statistic, word in words.items()
    )


RUN_COLUMNS = (
    Column("run_id", "text", "Our id of the run: the same however and wherever it is ingested.", "note"),
    Column("identifier", "text", "The source's id of the run or its configuration; not unique."),
    Column("experiment_id", "text", "The source's id of the experiment.", aliases="experiment_identifier"),
    Column("run_name", "text", "The name that the run was given."),
    Column("job_id", "text", "The scheduler job that ran it; see `jobs`.", aliases="slurm_job_id"),
    CLUSTER,
    shared.MODEL,
    shared.METHOD,
    shared.GPU_MODEL,
    size(shared.NUM_GPUS),
    size(
        count("num_nodes", "Machines in the job.", "number_nodes;nodes;nnodes;node_count;number_of_nodes"),
        follows=("num_gpus",),
    ),
    size(shared.SEQ_LEN),
    batch(
        count("batch_size", "Samples in one forward pass over all devices.", "batch;bs"),
        ignored_with=("micro_batch_size",),
    ),
    batch(shared.MICRO_BATCH_SIZE, ignored_with=("batch_size", *shared.REPLICAS)),
    batch(
        count(
            "grad_accum",
            "Forward passes per optimizer step.",
            "gradient_accumulation_steps;gradient_accumulation;grad_accum_steps;accumulation_steps;ga;"
            "grad_acc;grad_acc_steps;gradient_acc;gradient_acc_steps;acc_steps",
        ),
        ignored_with=("global_batch_size",),
    ),
    batch(shared.GLOBAL_BATCH_SIZE, ignored_with=("batch_size", "micro_batch_size", "grad_accum")),
    shared.DTYPE,
    Column("framework", "text", "The training software.", "config"),
    Column(
        "framework_version",
        "text",
        "Its version, as text. Order by `version_key`.",
        "config",
        "fms_hf_tuning_version;version;release",
        follows=("framework",),
        ignored_with=("framework",),
    ),
    Column(
        "git_commit",
        "text",
        "The commit of the training code. A history follows a configuration across commits.",
        "config",
        "commit;commit_sha;commit_hash;commit_id;git_sha;git_hash;git_commit_hash;git_revision",
        follows=("git_branch",),
    ),
    Column(
        "git_branch",
        "text",
        "The branch of the training code.",
        "config",
        "branch;branch_name",
        follows=("git_commit",),
        ignored_with=("git_commit",),
    ),
    Column(
        "enable_roce",
        "bool",
        "Whether RoCE was on. It has no effect on one node.",
        "config",
        "roce",
        applies_if="coalesce(num_nodes, num_gpus) IS DISTINCT FROM 1",
    ),
    Column(
        "fast_kernels", "text", "The fused kernels in use, as a list; NULL is off.", "config", absent="'off'"
    ),
    replace(
        count("fast_moe", "Expert-parallel degree of the fast MoE kernels; 0 is off.", minimum=0), absent="0"
    ),
    *shared.DEGREES,
    shared.SETTINGS,
    Column("is_published", "bool", "True for somebody else's published result.", "config", absent="false"),
    Column("is_valid", "bool", "Whether it ran. Where the source is silent, whether it has a result."),
    Column("failure_reason", "text", "Why it failed, where the source says.", aliases="error;error_message"),
    _amount(
        "tokens_per_second",
        "Tokens really consumed per second, whole job.",
        "dataset_tokens_per_second;total_tokens_per_second;global_tokens_per_second;"
        "throughput_tokens_per_second;throughput_in_tokens_per_second",
        "tokens_per_second",
    ),
    _amount(
        "tokens_per_second_per_gpu",
        "Tokens really consumed per second and GPU.",
        "dataset_tokens_per_second_per_gpu;tokens_per_gpu_per_second;tps_per_gpu;tgs;"
        "throughput_tokens_per_second_per_gpu;throughput_per_gpu_tokens_per_second",
        "tokens_per_second_per_gpu",
    ),
    _amount(
        "samples_per_second",
        "Samples really consumed per second, whole job.",
        "throughput_samples_per_second",
    ),
    _amount(
        "step_seconds",
        "Duration of one optimizer step.",
        "step_time;train_step_time;training_step_time;seconds_per_step;time_per_step;iteration_time",
        "seconds",
    ),
    _amount("runtime_seconds", "From the first step to the last.", "train_runtime;runtime", "seconds"),
    Column("num_tokens", "int", "Tokens consumed, as the trainer counted them.", "measure", minimum=0),
    Column(
        "n_steps", "int", "Optimizer steps that the rate and `step_seconds` rest on.", "measure", minimum=0
    ),
    Column(
        "rate_basis", "text", "For a log: `steady state`, or `whole run` if its steps give no rate.", "note"
    ),
    Column(
        "problem", "text", "What casts doubt on the run, such as a NaN loss; NULL if nothing does.", "note"
    ),
    _amount(
        "trainer_tokens_per_second",
        "The trainer's own estimate. It counts padding and planned steps: no stand-in for the real rate.",
        "train_tokens_per_second",
        "tokens_per_second",
    ),
    _amount(
        "trainer_tokens_per_second_per_gpu",
        "The trainer's own estimate, per GPU.",
        "train_tokens_per_gpu_per_second",
        "tokens_per_second_per_gpu",
    ),
    _amount("trainer_samples_per_second", "The trainer's own estimate.", "train_samples_per_second"),
    _amount("trainer_steps_per_second", "The trainer's own estimate.", "train_steps_per_second"),
    _amount("model_load_seconds", "Time to load the model.", "model_load_time", "seconds"),
    _amount(
        "tflops_per_gpu",
        "Model TFLOP/s per GPU, as the source states it.",
        "model_tflops_per_gpu;tflop_per_second_per_gpu;model_tflop_per_second_per_gpu;"
        "tflop_per_gpu_per_second",
    ),
    _share("reported_mfu_pct", "MFU as the source states it.", "mfu;mfu_pct;model_flops_utilization", None),
    _share("gpu_memory_peak_pct", "Peak use of one GPU's memory.", "gpu_memory_utilization_peak"),
    _amount("peak_memory_gib", "Peak use of one GPU's memory.", "peak_memory;peak_gpu_memory", "gib"),
    *_across_gpus("memory", "pct", "memory use", "gpu_memory_utilization"),
    *_across_gpus("compute", "pct", "utilisation", "gpu_compute_utilization"),
    *_across_gpus("power", "watts", "power draw. Per GPU", "gpu_power_watts"),
    *_across_gpus("power", "pct", "draw as a share of its limit. Can pass 100", "gpu_power_percent"),
    _share("cpu_compute_pct", "CPU use; 100 is one core.", "cpu_compute_utilization", None),
    _share("cpu_memory_pct", "Use of the host's memory.", "cpu_memory_utilization"),
    Column(
        "measured_at",
        "timestamp",
        "When it ran: in UTC if the source or `--timezone` gives a zone, else as written.",
        aliases="date;timestamp;run_date;datetime;started_at;start_time",
    ),
    shared.EXTRA,
    *shared.SPELLINGS,
)

# Runs that agree in these columns and in `settings` are repeats of one configuration.
CONFIGURATION = tuple(column for column in RUN_COLUMNS if column.role == "config" and column.type != "map")

# A row with one of these has a result.
RESULTS = (
    "tokens_per_second",
    "tokens_per_second_per_gpu",
    "samples_per_second",
    "step_seconds",
    "trainer_tokens_per_second",
    "trainer_tokens_per_second_per_gpu",
    "trainer_samples_per_second",
    "tflops_per_gpu",
    "reported_mfu_pct",
)

TABLES = (Table("runs", RUN_COLUMNS, required=("model",), id_column="run_id"),)
