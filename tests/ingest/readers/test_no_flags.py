"""Folders as people have them, ingested without a flag. `expected.json` has the right values, and why."""

import json
import shutil
from functools import cache

import pytest

from tests.support import FIXTURES
from warehouse import Warehouse

pytestmark = pytest.mark.slow

FOLDERS = FIXTURES / "cases" / "no_flags"
CASES = json.loads((FOLDERS / "expected.json").read_text())
# These have the same runtime and loss, and some the same tracker id, so in one warehouse they would be one run.
ALIKE = [
    *("axolotl_context_parallel", "device_map_four_gpus", "dpo_not_credible", "eval_time_in_rate"),
    *("fsdp5_strategies", "grpo_tracker_gpu_count", "mlflow_node_id", "mlruns_max_length_20"),
    *("trl_024_tensor_parallel", "ulysses_sp_size", "mlruns_rocm_crash"),
]
# The others are dealt out among those, since each ingest takes a second.
ORDER = [*ALIKE, *(name for name in CASES if name not in ALIKE)]


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    @cache
    def ingested(group):
        root = tmp_path_factory.mktemp("no_flags")
        for name in ORDER[group :: len(ALIKE)]:
            shutil.copytree(FOLDERS / name, root / "in" / name / "a/b/c/d/project")
        warehouse = Warehouse(root / "warehouse")
        result = warehouse.ingest(root / "in")
        assert not result.failed and not any(file.problems or file.rows_rejected for file in result.files)
        return warehouse

    return ingested


def in_order(values):
    return sorted(values, key=lambda value: (value is None, value))


@pytest.mark.parametrize("name", CASES)
def test_the_right_values(name, ingested):
    """A key of `expect` is an SQL expression over `run_metrics`. A list gives one value for each run, in any order."""
    warehouse, case = ingested(ORDER.index(name) % len(ALIKE)), CASES[name]
    own = (
        f"run_metrics WHERE source_id IN (SELECT source_id FROM sources WHERE contains(path, '/in/{name}/'))"
    )
    assert warehouse.sql(f"SELECT count(*) FROM {own}").item() == case["runs"]
    columns = ", ".join(f"{expression} AS _{place}" for place, expression in enumerate(case["expect"]))
    found = warehouse.sql(f"SELECT {columns} FROM {own}")
    for (expression, right), values in zip(case["expect"].items(), found, strict=True):
        rights = right if isinstance(right, list) else [right] * len(values)
        near = [
            pytest.approx(one, rel=0.02) if type(one) in (int, float) else one for one in in_order(rights)
        ]
        assert in_order(values) == near, f"{expression}: {case['why']}"
