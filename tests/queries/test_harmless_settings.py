"""What does not tell configurations apart: harmless settings, results, and what `ignore=` names."""

import pytest

from tests.ingest.readers.training.writers import megatron
from tests.support import one, run, write_rows
from warehouse import Warehouse

pytestmark = pytest.mark.slow

HARNESS = {"framework": "fms-hf-tuning"}
TWO_NODES = {"num_gpus": 16, "num_nodes": 2, "batch_size": 16}
# What two runs share, what each has of its own, and whether they are repeats.
CASES = {
    "learning rate": ({}, {"learning_rate": 1e-5}, {"learning_rate": 2e-4}, True),
    "seed and intervals": ({}, {"seed": 1, "save_steps": 5}, {"seed": 2, "logging_steps": 1}, True),
    "loss": ({}, {"final_loss": 1.5}, {"final_loss": 1.25}, True),
    "an unknown setting": ({}, {"tiles": 1}, {"tiles": 2}, False),
    "the optimizer": ({}, {"optim": "adamw_torch"}, {}, False),
    "a harness's default": (HARNESS, {"optim": "adamw_torch"}, {}, True),
    "hybrid on one node": ({}, {"fsdp_sharding_strategy": "HYBRID_SHARD"}, {}, True),
    "hybrid on two": (TWO_NODES, {"fsdp_sharding_strategy": "HYBRID_SHARD"}, {}, False),
    "a switch that repeats the dtype": ({"dtype": "bf16"}, {"bf16": True}, {}, True),
    "mixed precision": ({"dtype": "fp32"}, {"bf16": True}, {}, False),
    "experiments": ({"framework_version": "2.1"}, {"experiment": "a-v1.0"}, {"experiment": "a-v2.0"}, False),
}
FAILED = {"tokens_per_second": "", "is_valid": False}


@pytest.fixture(scope="module")
def tried(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tried")
    rows = [
        run(model=name, **shared) | own | {"tokens_per_second": rate}
        for name, (shared, first, second, _) in CASES.items()
        for own, rate in ((first, 1000), (second, 1200))
    ]
    rows += [
        run(
            model="versions",
            framework_version=version,
            experiment=f"nightly-{version}",
            tokens_per_second=rate,
        )
        for version, rate in (("2.4.0", 1000), ("2.5.0", 800))
    ]
    rows += [
        run(model="sweep", method="full", learning_rate=1e-5, site="x"),
        run(model="sweep", method="lora", learning_rate=2e-4, site="y", tokens_per_second=1500),
        run(model="sweep", method="lora", learning_rate=2e-4, site="z", tokens_per_second=1700),
    ]
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(write_rows(folder / "runs.csv", rows))
    return warehouse


def ratios(warehouse, model, axis, **params):
    return warehouse.query("compare_pairs", model=model, axis=axis, **params)["ratio"].to_list()


def test_only_what_decides_speed_or_memory_parts_runs(tried):
    repeats = dict(tried.sql("SELECT model, count(*) = 1 FROM configs GROUP BY model").rows())
    assert {name: repeats[name] for name in CASES} == {name: case[3] for name, case in CASES.items()}


def test_a_harmless_setting_can_be_the_axis_a_filter_or_held_fixed(tried):
    assert ratios(tried, "learning rate", "learning_rate") == [1.2]
    assert tried.query("fastest", setting="save_steps=5")["tokens_per_second"].to_list() == [1000]
    assert tried.query("fastest", model="learning rate")["tokens_per_second"].to_list() == [1100]
    assert tried.query("fastest", model="learning rate", ignore="none")["tokens_per_second"].to_list() == [
        1200
    ]


def test_an_experiment_may_be_named_after_its_version(tried):
    assert ratios(tried, "versions", "framework_version") == [0.8]


def test_ignored_settings_make_runs_repeats(tried):
    assert ratios(tried, "sweep", "method") == []
    assert ratios(tried, "sweep", "method", ignore="tiles, site") == [1.6]
    assert ratios(tried, "sweep", "method", ignore="none,site") == []
    assert ratios(tried, "sweep", "site", ignore="site", method="lora") == [1700 / 1500]


def test_an_ignored_column_takes_along_what_is_worked_out_from_it(warehouse, load):
    load(
        [
            run(dtype="bf16", grad_accum=2),
            run(dtype="fp8", grad_accum=2, batch_size=16, tokens_per_second=1500),
        ]
    )
    assert ratios(warehouse, "m", "dtype", ignore="batch_size") == [1.5]
    assert any('"bacth_size"' in note for note in warehouse.notes("fastest", ignore="bacth_size"))


def test_a_column_that_is_empty_exactly_where_runs_failed_parts_nothing(warehouse, load):
    def ran(batch):
        return run(batch_size=batch, dtype="bf16", engine="1f1b", steps_done=800 // batch)

    load([ran(2), ran(4), run(batch_size=8) | FAILED])
    assert warehouse.sql("SELECT DISTINCT dtype, settings_json FROM configs").rows() == [
        ("bf16", '{"engine":"1f1b"}')
    ]
    assert warehouse.query("max_batch")["max_batch_size", "first_failed_batch_size"].rows() == [(4, 8)]


def test_the_lack_of_a_known_setting_can_explain_a_failure(warehouse, load):
    load([run(deepspeed="zero3"), run() | FAILED])
    assert warehouse.sql("SELECT outcome, settings_json FROM configs ORDER BY 1").rows() == [
        ("failed", "{}"),
        ("ran", '{"deepspeed":"zero3"}'),
    ]


@pytest.mark.parametrize(("stated", "n_configs"), [({}, 2), ({"seq_len": "1024"}, 1)])
def test_logs_of_unknown_length_are_no_repeats(warehouse, load, stated, n_configs):
    for name, seconds in (("a.log", 1), ("b.log", 3)):
        load(megatron(seconds), name, set={"model": "m", **stated})
    assert one(warehouse, "SELECT count(*), sum(n_runs) FROM configs") == (n_configs, 2)
