"""What a launch script printed on each node, and the launches that those blocks merge into."""

from ingest.schema import configuration as shared
from ingest.schema.configuration import count
from ingest.schema.jobs import CLUSTER
from ingest.schema.model import LINEAGE, Column, Table

_LAUNCH_ID = Column("launch_id", "text", "Our id of the launch.")
_SETTINGS = (
    CLUSTER,
    Column("job_id", "text", "The scheduler job, from the log or else from its name; see `jobs`."),
    Column("job_name", "text", "The job's name."),
    Column("run_name", "text", "The name that the run was given."),
    shared.MODEL,
    shared.METHOD,
    shared.GPU_MODEL,
    shared.DTYPE,
    count("num_nodes", "Machines in the launch."),
    count("gpus_per_node", "GPUs on each of them."),
    count("num_gpus", "GPUs in the whole launch."),
    shared.SEQ_LEN,
    shared.MICRO_BATCH_SIZE,
    count("grad_accum", "Forward passes per optimizer step."),
    shared.GLOBAL_BATCH_SIZE,
    *shared.DEGREES[:4],
    Column("learning_rate", "float", "The learning rate.", "config", minimum=0),
)
_BLOCK = (
    *_SETTINGS,
    count("node_rank", "The node that printed the block.", minimum=0),
    count("num_hosts", "Hosts in the list of nodes that it printed."),
    Column("path", "text", "The log that holds the block."),
    Column("launch_number", "int", "1 for the job's first launch in that log, then 2, ..."),
    Column("first_values", "text", "Hash of its launch's first block, which names a launch without a job."),
    Column("may_be_cut", "bool", "Whether the log ended with this launch's blocks."),
)

TABLES = (
    Table("launch_blocks", _BLOCK),
    Table("launch_members", (_LAUNCH_ID, *_BLOCK, *LINEAGE), kind="derived"),
    Table(
        "launches",
        (
            _LAUNCH_ID,
            *_SETTINGS,
            Column("num_ranks_seen", "int", "Nodes whose rank was printed."),
            Column("problem", "text", "Missing ranks, disagreeing nodes or a wrong batch; NULL if sound."),
            *LINEAGE,
        ),
        kind="derived",
    ),
)
