"""One recommended configuration."""

from ingest.schema import configuration as shared
from ingest.schema.configuration import count
from ingest.schema.model import Column, Table


def _switch(name: str, description: str) -> Column:
    return Column(name, "bool", f"{description} NULL if the table has no such column.", "config")


TABLES = (
    Table(
        "recipes",
        (
            Column("recipe_id", "text", "Our id of the recipe.", "note"),
            Column("release", "text", "The table's date: from a folder like `2025-07`, or `--set`."),
            shared.METHOD,
            shared.MODEL,
            shared.GPU_MODEL,
            shared.DTYPE,
            shared.NUM_GPUS,
            shared.SEQ_LEN,
            shared.MICRO_BATCH_SIZE,
            shared.GLOBAL_BATCH_SIZE,
            *shared.DEGREES,
            count("stated_dp_size", "The data-parallel degree that the table states.", "dp_size;dp"),
            _switch("cuda_graphs", "Whether to use CUDA graphs."),
            _switch("use_mcore_fsdp", "Whether to use Megatron Core's FSDP."),
            count("recompute_layers", "Layers whose activations are recomputed.", minimum=0),
            count("activation_offload_layers", "Layers whose activations are offloaded.", minimum=0),
            Column("recompute_modules", "text", "Modules whose activations are recomputed.", "config"),
            _switch("keep_fsdp_fp8_transpose_cache", "Whether FSDP keeps the FP8 transpose cache."),
            _switch("use_user_buffer_registration", "Whether to register NCCL user buffers."),
            _switch("use_sharp", "Whether to use SHARP collectives."),
            shared.SETTINGS,
            shared.EXTRA,
            *shared.SPELLINGS,
            Column("file_gpu_model", "text", "The accelerator that the file's name gives, if any.", "note"),
        ),
        required=("model", "num_gpus", "micro_batch_size", "global_batch_size"),
        id_column="recipe_id",
        apart_by_source=True,
    ),
)
