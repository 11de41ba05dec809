"""Records of ml-goodput-measurement, and where a run's wall time went."""

from ingest.schema.logs import RUN_ID, note
from ingest.schema.model import LINEAGE, Column, Table
from ingest.schema.runs import RUN_COLUMNS

# What `--set` may say about a run that only these records describe.
_GIVEN = tuple(
    column for column in RUN_COLUMNS if column.role == "config" or column.name in ("job_id", "cluster")
)
_RUN_NAME = Column("run_name", "text", "The name that the run was given.")
_CAUSES = {
    "device_start": "Starting the accelerators.",
    "preparation": "Preparing to train.",
    "data_loading": "Loading data while no step ran.",
    "first_step_extra": "What the first steps after each start took beyond the usual, as in compiling.",
    "checkpoint": "Blocked on saving or restoring a checkpoint.",
    "custom": "In events that the program itself reports as lost, such as evaluation.",
    "lost_progress": "In steps that had to be repeated, and in the step that a slice loss cut short.",
    "slice_wait": "Waiting for slices, after a loss or to scale up.",
    "restart": "Starting again inside the job, after that wait.",
    "downtime": "From the last step before the whole job died until it started again.",
    "other": "Wall time that no record accounts for.",
}

TABLES = (
    Table(
        "goodput_records",
        (
            _RUN_NAME,
            Column("record_kind", "text", "`step`, `slices`, `job`, or a phase such as `tpu_init`."),
            Column("is_end", "bool", "Whether the record closes its phase."),
            Column("clock_seconds", "float", "Its time, in seconds since 1970."),
            Column("step_count", "int", "The step that starts."),
            Column("live_slices", "int", "Slices that are stepping."),
            Column("planned_slices", "int", "Slices that the job asked for."),
            note("chips_per_slice", "float", "Chips in one slice."),
            *_GIVEN,
        ),
    ),
    Table(
        "goodput_members",
        (RUN_ID, note("record_key", "int", "The `row_key` in `goodput_records`.")),
        kind="derived",
    ),
    Table(
        "goodput_pieces",
        (
            RUN_ID,
            note("cause", "text", "`step`; `last_step` if the whole job died in it; or the name of a loss."),
            note("attempt", "int", "1, and one more after each restart."),
            note("step_place", "int", "1 for the first step of its attempt, then 2, ..."),
            note("step", "int", "The step's number."),
            note("logged_at", "timestamp", "When the step ended, in UTC."),
            note("seconds", "float", "The time spent."),
            note("is_whole", "bool", "Whether the end of the step was recorded."),
            note("is_lost", "bool", "Whether a later attempt went back to this step or before it."),
            note("live_slices", "int", "Slices alive at the step."),
            note("num_gpus", "int", "Chips alive at the step."),
            *LINEAGE,
        ),
        kind="derived",
    ),
    Table(
        "goodput_events",
        (
            RUN_ID,
            note("event", "text", "What happened."),
            note("event_number", "int", "Its place in time."),
            note("step", "int", "The step that the run went back to."),
            note("logged_at", "timestamp", "When, in UTC."),
            note("num_slices", "int", "Slices alive after it."),
            *LINEAGE,
        ),
        kind="derived",
    ),
    Table(
        "run_goodput",
        (
            RUN_ID,
            _RUN_NAME,
            note("basis", "text", "`records` of ml-goodput-measurement, or the trainer's `log`."),
            note("is_finished", "bool", "Whether the run's end was recorded."),
            note("wall_seconds", "float", "From the start to the end, or to the last record."),
            note("productive_seconds", "float", "Spent in steps that were kept."),
            *(note(f"{cause}_seconds", "float", description) for cause, description in _CAUSES.items()),
            note("n_restarts", "int", "Times that stepping began again."),
            note("n_lost_steps", "int", "Steps that were begun or done, and then gone back over."),
            note("min_slices", "int", "The fewest slices that a step ran on."),
            note("max_slices", "int", "The most."),
        ),
        kind="derived",
    ),
)
