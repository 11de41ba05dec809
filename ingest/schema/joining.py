"""What the joining of files into runs rests on, besides their readings."""

from ingest.schema.model import LINEAGE, ROW_KEY, Column, Table
from ingest.schema.runs import RUN_COLUMNS

RUN_FILES = Table(
    "run_files",
    (
        Column(
            "source_id", "text", "A version of a log or of another file of a run, which is still on disk."
        ),
        Column("path", "text", "Where it is."),
        Column("written_at", "float", "When it was modified, in Unix seconds."),
    ),
    kind="ledger",
)

RUN_IDS = Table(
    "run_ids",
    (
        Column("run_id", "text", "A run, as it was before the readings of logs were last joined."),
        Column("log_key", "int", "One of its members; see `log_members`."),
        Column("is_latest", "bool", "False if another member on disk continued it."),
    ),
    kind="ledger",
)

_DESCRIBED = Column("log_key", "int", "The reading in `trainer_logs` whose run the row describes.")
LOG_ROWS = Table("log_rows", (*RUN_COLUMNS, *LINEAGE, ROW_KEY, _DESCRIBED), kind="derived")

TABLES = (RUN_FILES, RUN_IDS, LOG_ROWS)
