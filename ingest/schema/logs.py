"""Trainer logs and GPU samples: what each file showed, and the runs that those readings merge into.

The columns of a step are not named like those of a run, so that `--set` never fills them.
"""

from ingest.schema.model import LINEAGE, REREAD_IN, Column, Table, Type
from ingest.schema.reference import MODELS
from ingest.schema.runs import RUN_COLUMNS

RUN_ID = RUN_COLUMNS[0]


def note(name: str, type: Type, description: str) -> Column:
    return Column(name, type, description, "note")


_FACTS = (
    *RUN_COLUMNS[1:],
    Column("file_job_id", "text", "The job that the file's name suggests."),
    Column("num_replicas", "int", "Data-parallel replicas, where the log gives them and no GPU count."),
    Column("chips_per_slice", "float", "Chips in one TPU slice."),
    note("devices_per_chip", "int", "Devices that one accelerator is to the trainer, if it is MaxText."),
    Column("is_resumed", "bool", "Whether it went on from a checkpoint, so that its totals do not match."),
    Column("total_steps_run", "int", "Steps that `runtime_seconds` covers."),
    Column("mlperf_benchmark", "text", "The MLPerf benchmark."),
    Column("mlperf_system", "text", "The MLPerf system."),
    Column("wrapper", "text", "The software around the trainer, which users know the run by."),
    Column("wrapper_version", "text", "Its version."),
    Column(
        "replica_batch", "int", "Samples in one forward pass of one process, as the trainer settled on it."
    ),
    Column("ranks_seen", "int", "One more than the highest rank that printed a line."),
    Column("node_gpus", "int", "GPUs that a tracker saw on one host."),
    Column("planned_steps", "int", "Optimizer steps that it was to take."),
    Column("logging_steps", "int", "Steps from one logged step to the next."),
    Column("steps_per_epoch", "float", "Optimizer steps in one epoch."),
    Column("num_epochs", "float", "The epochs that `runtime_seconds` covers."),
    Column("has_step_limit", "bool", "Whether it was to take a number of steps, and not of epochs."),
    Column("rated_gpus", "int", "The job's rate over its rate per GPU."),
    Column("counts_every_rank", "bool", "Whether its tokens are counted on each GPU that is given a batch."),
    Column("counted_step_tokens", "float", "Tokens in one step, as the trainer counts."),
    Column("num_parameters", "int", "Those of its model and its adapter, as Trainer counts."),
    Column("total_flos", "float", "Trainer's count of operations, over the whole run."),
    Column("step_flos", "float", "The same over one step."),
    Column("evaluation_seconds", "float", "The part of `runtime_seconds` that went to evaluations."),
    Column("n_evaluations", "int", "Their number."),
    Column("evaluations", "text", "The step and the seconds of each, as a JSON list of pairs."),
    Column("mean_loss", "float", "Trainer's `train_loss`."),
    Column("summed_loss", "float", "The sum of the losses of all steps up to a checkpoint."),
    Column("is_unsharded", "bool", "Whether a file shows that FSDP was off."),
    Column("max_length", "int", "A key of that name. It is the length of the samples only under TRL."),
    Column("default_dtype", "text", "The trainer's default, where it prints none."),
    Column("named_gpu", "text", "The only card that its console names, in a line of no trainer."),
    Column("sums_memory", "bool", "Whether the trainer adds up the memory of the GPUs that hold its model."),
    Column("sampled_gpus", "text", "The GPUs that a tracker's figures are of, separated by spaces."),
    Column(
        "scope_doubt", "text", "If its steps' rates may be one GPU's and not the job's, what to say of that."
    ),
    Column("model_shape", "text", "The columns of `models` for its model, as JSON."),
)
_TRACKED = ("gpu_compute_avg_pct", "peak_memory_gib", "gpu_memory_peak_pct", "gpu_power_avg_watts")
_SAMPLED = (*_TRACKED, "gpu_model", "gpu_power_min_watts", "gpu_power_max_watts", "problem")
_ENDING = Column("log_ending", "text", "The event that the log ends in; NULL if it just stops.")
_ORIGIN = Column(
    "origin", "text", "`override`, `system`, `recorded`, `config`, `set`, `launch`, `job` or `implied`."
)
_OFFSET = note("attempt_offset", "int", "Attempts that the run made before those of this file.")
_SAMPLE_FACTOR = note(
    "sample_factor", "float", "What makes the trainer's samples those that its batch counts."
)
_MANNER = (
    note("warmup_records", "int", "Steps logged after a start that do not count."),
    note("is_averaged", "bool", "Whether a step's figures are means since the step logged before."),
    note("logs_totals", "bool", "Whether its steps give only running totals of time."),
)

TRAINER_LOGS = Table(
    "trainer_logs",
    (
        *_FACTS,
        _ENDING,
        Column("log_form", "text", "The kind of file, such as `console` or `state`."),
        Column("first_chain", "int", "The `chain` of the run's first record."),
        Column("last_chain", "int", "The `chain` of its last."),
        Column("block_keys", "text", "The blocks of `log_records` that it consists of, separated by spaces."),
        Column("n_records", "int", "Its steps and events."),
        Column("n_step_records", "int", "Its steps alone."),
        Column("n_timed_records", "int", "Those with a duration."),
        Column("has_clock", "bool", "Whether its steps have a date and a time."),
        Column("is_utc", "bool", "Whether those times are known to be in UTC."),
        Column("is_only_run", "bool", "Whether the file holds no other run."),
        Column("warmup_records", "int", "Steps logged after a start that do not count."),
        Column("is_averaged", "bool", "Whether a step's figures are means since the step logged before."),
        Column("opening_key", "text", "The first loss to four digits, in rows without a `path_key`."),
        Column("summary_key", "text", "Its runtime, mean loss and epoch, to the four digits of a console."),
        note("logs_totals", "bool", "Whether its steps give only running totals of time."),
        Column("path_key", "int", "Hash of the file's path, which keeps equal readings of two files apart."),
        _ORIGIN,
        Column(
            "shows_run", "bool", "Whether it shows that a run took place, and does not only describe one."
        ),
        Column("levels_up", "int", "How many folders above the file's own the run's folder is."),
        Column("covers", "text", "A folder below that one, for every run in which the facts hold."),
        Column("part_of", "int", "For steps from a progress bar, the `last_chain` of their log's reading."),
        Column("tracker_id", "text", "The run's id in W&B or MLflow."),
        Column(
            "output_keys",
            "text",
            "Hashes of the last parts of the output folder's path, as the file names it.",
        ),
        Column("resumed_keys", "text", "The same for the folder whose checkpoint it went on from."),
        Column(
            "has_caught_oom", "bool", "Whether its script printed an out-of-memory error before any step."
        ),
        Column("is_deleted", "bool", "Whether the tracker's run is deleted, in the form `mlflow stage`."),
        Column("shape_name", "text", "The name of `model_shape`, should it be of no run."),
        Column("started_at", "timestamp", "When the session began, in UTC."),
        note("last_logged_at", "timestamp", "When its last step was logged."),
        note("first_loss", "float", "The loss of its first step."),
        note("first_step", "int", "The number of that step."),
        note("last_step", "int", "The number of its last."),
        note("n_attempts", "int", "The `attempt` of its last step."),
        note(
            "is_timed",
            "bool",
            "Whether its records' `chain` holds a time, so that no other run has the same.",
        ),
        note("timed_ticks", "float", "The time in its steps over the precision of their clock."),
        note("begins_late", "bool", "Whether a console's first step is not the first of a fresh start."),
        note("counts_tokens", "bool", "Whether its steps count tokens."),
        REREAD_IN,
    ),
)

LOG_RECORDS = Table(
    "log_records",
    (
        Column("block_key", "int", "Hash of a block of consecutive records, and of all before it."),
        Column("record_number", "int", "Its place in the run, from 0."),
        note("chain", "int", "Hash of this record and all before it: equal where one log continues another."),
        note("record_kind", "text", "`step`, or the event."),
        note("attempt", "int", "1, and one more after each restart."),
        note("step_place", "int", "1 for the first step logged in its attempt, then 2, ..."),
        note("step", "int", "The step's number, as the trainer counts."),
        note("steps_since", "int", "Steps since the one logged before, in the same attempt."),
        note("seconds_since", "float", "Time since then."),
        note("tokens_since", "float", "Tokens consumed since then."),
        note("clock_tick", "float", "The precision of `seconds_since`."),
        note("logged_at", "timestamp", "When it was logged, if the line has a full date."),
        note("clock_seconds", "float", "The same on the log's own clock, which may lack the year."),
        note("logged_seconds", "float", "Duration of one step."),
        note("logged_loss", "float", "Training loss."),
        note("logged_device_rate", "float", "Tokens per second and device."),
        note("logged_sample_rate", "float", "Samples per second, whole job."),
        note("logged_weights", "float", "Tokens of the step that are not padding, whole job."),
        note("logged_tflops", "float", "Model TFLOP/s per device."),
        note("logged_mfu_pct", "float", "MFU."),
        note("logged_memory_gib", "float", "Most memory that the trainer has reserved on one device."),
        note("logged_batch", "int", "Global batch size."),
        note("live_slices", "int", "TPU slices alive."),
        note("logged_job_rate", "float", "Tokens per second, whole job."),
        note("epochs_since", "float", "Epochs since the step logged before, where steps have no number."),
        note("token_tick", "float", "The precision of `tokens_since`."),
        note("evaluation_seconds", "float", "Time in evaluations that `seconds_since` leaves out."),
        note("is_warmup", "bool", "Whether the trainer marks the step as no steady state."),
    ),
)

GPU_SAMPLES = Table(
    "gpu_samples",
    (
        Column(
            "sampled_at",
            "timestamp",
            "When: in UTC if the file or `--timezone` gives a zone, else as written.",
        ),
        Column("is_utc", "bool", "Whether the time is known to be in UTC."),
        Column("gpu_id", "text", "The GPU's index, UUID or bus id, where the file gives one."),
        Column("gpu_model", "text", "Canonical accelerator name; see `accelerators`."),
        Column("draw_watts", "float", "Power draw of the board.", "measure"),
        Column("used_memory_gib", "float", "Memory in use.", "measure"),
        Column("total_memory_gib", "float", "The GPU's memory.", "measure"),
        Column("busy_pct", "float", "Share of the time in which a kernel ran.", "measure"),
        Column("job_id", "text", "The scheduler job, from the file's name or from `--set`."),
        Column("run_name", "text", "The run, from `--set`."),
    ),
)

TABLES = (
    TRAINER_LOGS,
    LOG_RECORDS,
    GPU_SAMPLES,
    Table(
        "log_members",
        (
            RUN_ID,
            note("log_key", "int", "The `row_key` in `trainer_logs`."),
            note("path", "text", "The file."),
            note("precedence", "int", "1 for the reading whose facts count first, then 2, ..."),
            note("is_latest", "bool", "Whether no other reading continues it."),
            note("gives_steps", "bool", "Whether the run's steps are this reading's."),
            note("gives_events", "bool", "Whether its events count."),
            note("is_evidence", "bool", "Whether it shows the run. If not, it may describe other runs too."),
            _OFFSET,
            note("gives_ending", "bool", "Whether the run ended as this reading does."),
            note("doubt", "text", "What the files leave open about which of them are this run."),
            note(
                "is_superseded",
                "bool",
                "Whether its file is gone or overwritten, and another says all it said.",
            ),
        ),
        kind="derived",
    ),
    Table(
        "log_blocks",
        (
            RUN_ID,
            note("block_key", "int", "A block of `log_records`."),
            note("gives_steps", "bool", "Whether its steps count."),
            note("gives_events", "bool", "Whether its events count."),
            _OFFSET,
        ),
        kind="derived",
    ),
    Table(
        "log_jobs",
        (
            RUN_ID,
            note("launch_id", "text", "Its launch."),
            note("job_id", "text", "Its job."),
            note("cluster", "text", "The job's cluster."),
            note("job_state", "text", "The job's state, if the run is its only one."),
            note("gpu_model", "text", "The job's accelerator."),
            note("num_gpus", "int", "The job's GPUs."),
            note("num_nodes", "int", "The job's nodes."),
            note("problem", "text", "Why the job with its id is not its job."),
            note("why_no_gpus", "text", "Why its job does not give a count of GPUs."),
        ),
        kind="derived",
    ),
    Table(
        "log_statements",
        (
            RUN_ID,
            *_FACTS,
            _ORIGIN,
            note("path", "text", "The file that says it, or that the flag was given for."),
            note("precedence", "int", "1 for the statement that counts first, then 2, ..."),
        ),
        kind="derived",
    ),
    Table(
        "log_gpus",
        (
            RUN_ID,
            note("num_gpus", "int", "The GPUs that its statements agree on."),
            note("num_nodes", "int", "The machines that they are in."),
            note("num_replicas", "int", "Its data-parallel replicas."),
            note("micro_batch_size", "int", "The batch of one of them."),
            note("global_batch_size", "int", "The batch of a step."),
            note("problem", "text", "Which statements disagree."),
            _SAMPLE_FACTOR,
            *(column for column in RUN_COLUMNS if column.name in _TRACKED),
        ),
        kind="derived",
    ),
    Table(
        "log_facts",
        (
            RUN_ID,
            *_FACTS,
            _ENDING,
            note("path", "text", "The file that gives the run's steps."),
            note("is_utc", "bool", "Whether its times are known to be in UTC."),
            note("job_state", "text", "The state of its job."),
            *_MANNER,
            *LINEAGE,
            note("last_step", "int", "The highest step that a file shows."),
            note("begins_late", "bool", "Whether its console begins after the first steps."),
            note("token_factor", "float", "What makes its count that of different tokens; NULL if unknown."),
            _SAMPLE_FACTOR,
            note("would_show_end", "bool", "Whether one of its files records a normal end."),
        ),
        kind="derived",
    ),
    Table(
        "log_attempts",
        (
            RUN_ID,
            note("attempt", "int", "1, and one more after each restart."),
            note("warmup_records", "int", "Its first logged steps that are warm-up."),
            note("first_interval", "int", "Steps that its first logged step stands for."),
            note("lost_from_step", "int", "The lowest step that a later attempt began with."),
        ),
        kind="derived",
    ),
    Table(
        "log_sizes",
        (
            RUN_ID,
            note("step_size", "int", "Live slices, else the global batch, else 0."),
            note("num_gpus", "int", "Accelerators alive at that size."),
            note("rate_factor", "float", "What makes a printed per-device rate that of a live accelerator."),
        ),
        kind="derived",
    ),
    Table(
        "log_rates",
        (
            RUN_ID,
            note("step_size", "int", "The size that the rate is of; see `log_sizes`."),
            note("num_gpus", "int", "Accelerators at that size."),
            note("slices", "int", "Slices at that size."),
            note("logged_batch", "int", "The global batch at that size."),
            note("token_rate", "float", "Tokens per second, whole job."),
            note("device_rate", "float", "Tokens per second and device."),
            note("sample_rate", "float", "Samples per second, whole job."),
            note("device_tflops", "float", "Model TFLOP/s per device."),
            note("mfu_pct", "float", "MFU as the trainer states it."),
            note("step_seconds", "float", "Duration of one step."),
            note("n_steps", "int", "Steps that these rest on."),
            note("first_logged_at", "timestamp", "When the first step was logged."),
            note("stepping_seconds", "float", "Time in all logged steps."),
            note("memory_gib", "float", "Most memory that the trainer reserved on one device."),
            note("n_bad_losses", "int", "Logged losses that are NaN or infinite."),
            note("first_bad_step", "int", "The step of the first."),
            note("is_all_warmup", "bool", "Whether only warm-up was logged."),
            note("was_resized", "bool", "Whether it stepped at several sizes."),
            note("step_tokens", "float", "Tokens in one step."),
            note("scope_doubt", "text", "The run's, if nothing settles it."),
            note("is_even", "bool", "Whether all steps have so many."),
            note("evaluation_seconds", "float", "Time in evaluations that the rates leave out."),
        ),
        kind="derived",
    ),
    Table(
        "log_power", (RUN_ID, *(column for column in RUN_COLUMNS if column.name in _SAMPLED)), kind="derived"
    ),
    Table("log_runs", (*RUN_COLUMNS, *LINEAGE, note("row_key", "int", "Always NULL.")), kind="derived"),
    Table(
        "log_run_facts",
        (
            RUN_ID,
            note("name", "text", "The column, or `settings.NAME`."),
            note("value", "text", "What is said of it."),
            note("path", "text", "The file."),
            note("is_used", "bool", "Whether it is the run's value."),
            _ORIGIN,
        ),
        kind="derived",
    ),
    Table(
        "log_models", (*MODELS.own_columns, *LINEAGE, note("row_key", "int", "Always NULL.")), kind="derived"
    ),
)
