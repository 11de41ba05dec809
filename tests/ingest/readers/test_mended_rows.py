"""Wrong numbers that the release of format 1 stored are right after a bare ingest."""

import pytest

from tests.support import FIXTURES, write_as_format_1

CASES = FIXTURES / "cases"
FILES = (
    *("logs/megatron_deepspeed_world_size.log", "logs/megatron_fp4.log", "logs/maxtext_ramp.log"),
    *("folders/mlperf_no_devices", "folders/mlperf_block_summary", "slurm/sacct_requeued.json", "exports"),
)


def figures(warehouse):
    def of(name, column):
        sql = f"SELECT {column} FROM run_metrics JOIN sources USING (source_id) WHERE contains(path, ?)"
        return [value for (value,) in warehouse.sql(sql, [name]).rows()]

    return {
        "rate per GPU": of("world_size", "round(tokens_per_second_per_gpu, 1)"),
        "dtype": of("fp4", "dtype"),
        "step": of("ramp", "step_seconds"),
        "GPUs": of("no_devices", "num_gpus"),
        "MLPerf runs": len(of("block_summary", "run_id")),
        "ado runs": len(of("ado_", "run_id")),
        "interrupted hours": warehouse.query("gpu_hours")["interrupted_gpu_hours"].sum(),
    }


@pytest.mark.slow
def test_a_bare_ingest_mends_them_and_keeps_the_runs_ids(warehouse):
    write_as_format_1(warehouse.path, f"warehouse.ingest(*{[str(CASES / name) for name in FILES]!r})")
    sql = "SELECT run_id FROM runs WHERE framework IN ('megatron', 'maxtext') ORDER BY 1"
    ids = warehouse.sql(sql).rows()
    assert list(figures(warehouse).values()) == [[7648.1], ["bf16"], [1.5], [8], 6, 6, 0]
    warehouse.ingest()
    assert list(figures(warehouse).values()) == [[119.5], ["nvfp4"], [6.0], [64], 3, 3, 88]
    assert warehouse.sql(sql).rows() == ids
