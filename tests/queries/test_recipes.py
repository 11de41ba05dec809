import pytest

from tests.support import EXAMPLES, one, read_rows, run, shared
from warehouse import Warehouse

pytestmark = pytest.mark.slow


def recipe(**changes):
    return {
        "task": "pre_train",
        "model": "m",
        "system": "h100",
        "dtype": "fp8",
        "num_gpus": 8,
        "seq_len": 1024,
        "tp_size": 2,
        "mbs": 1,
        "gbs": 32,
    } | changes


def result(**changes):
    layout = {"dtype": "fp8", "num_gpus": 8, "tp_size": 2, "micro_batch_size": 1, "global_batch_size": 32}
    return run(method="pretrain", batch_size="", **layout) | changes


@pytest.fixture(scope="module")
def nemo(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("recipes"))
    warehouse.ingest(shared("public/recipes"))
    return warehouse


def test_the_b200_table_gives_its_known_answers(warehouse):
    warehouse.ingest(EXAMPLES / "recipes_b200.csv")
    methods = warehouse.sql("SELECT method, count(*) FROM recipes GROUP BY 1").rows()
    assert dict(methods) == {"pretrain": 30, "lora": 6, "full": 5}
    assert one(warehouse, "SELECT count(warning), count(problem), max(gpu_model) FROM recipe_metrics") == (
        4,
        0,
        "GB200",
    )
    found = warehouse.query("recipe", model="llama31_405b", method="pre_train", num_gpus=128)
    columns = ["dp_size", "grad_accum", "tokens_per_step", "num_nodes", "use_sharp"]
    assert set(found.select(columns).rows()) == {(2, 32, 524_288, 16, False)}
    assert (
        one(warehouse, "SELECT min(num_gpus / num_nodes) FROM recipe_metrics WHERE gpu_model = 'GB200'") == 4
    )


def test_the_paste_is_the_file(warehouse):
    warehouse.ingest(
        shared("samples/recipes/model_configs_b200_viewer_paste.txt"), set={"release": "2025-07"}
    )
    again = warehouse.ingest(shared("public/recipes/2025-07/model_configs_b200.csv"))
    assert (again.rows_loaded, again.rows_duplicate) == (0, 41)


def test_every_published_recipe_has_its_expected_layout(nemo):
    rows = nemo.sql("FROM recipe_metrics").to_dicts()
    ours = {("/".join(row["path"].split("/")[-2:]), row["source_line"]): row for row in rows}
    expected = read_rows(shared("public/expected/recipes_derived.csv"))
    assert len(rows) == len(expected) == 250
    for line in expected:
        row = ours[line["file"], int(line["line"])]
        problem = (
            "dp_not_integer" if not row["can_run"]
            else "stated_dp_differs" if row["problem"]
            else "system_differs_from_file" if row["warning"]
            else ""
        )  # fmt: skip
        assert (row["release"], problem) == (line["file"][:7], line["problems"]), line
        assert row["tokens_per_step"] == int(line["tokens_per_step"]), line
        for theirs, column in {
            "dp": "dp_size",
            "grad_accum": "grad_accum",
            "expert_dp": "expert_dp_size",
        }.items():
            if line[theirs]:
                assert row[column] == pytest.approx(float(line[theirs]), abs=1e-3), line
    assert nemo.query("recipe_problems")["can_run"].to_list() == [False] * 2 + [True] * 6


def test_recomputed_modules_are_a_list(load, warehouse):
    load([recipe(recompute_modules="mla_up_proj/mlp")])
    assert one(warehouse, "SELECT recompute_modules FROM recipes") == ["mla_up_proj", "mlp"]


def test_dates_stay_apart_even_where_a_table_did_not_change(load, warehouse):
    for month in ("2025-01", "2025-02"):
        load([recipe()], f"{month}/recipes.csv")
    assert warehouse.query("recipe")["release"].to_list() == ["2025-02", "2025-01"]


def test_experts_need_the_gpus_to_divide_by_etp_ep_and_pp(load, warehouse):
    load([recipe(ep_size=8, etp_size=1), recipe(ep_size=8), recipe(gbs=30), recipe(tp_size=3)])
    problems = warehouse.sql("SELECT problem FROM recipe_metrics ORDER BY source_line")["problem"].to_list()
    assert problems == [
        None,
        "8 GPUs do not divide by etp × ep × pp = 16",
        "the global batch of 30 does not divide by micro batch × dp",
        "8 GPUs do not divide by tp × pp × cp = 3",
    ]


def test_a_rate_is_given_only_for_the_whole_configuration(load, warehouse):
    load([recipe(model=name, cuda_graphs=name == "a", use_mcore_fsdp=False) for name in "abcde"])
    load(
        [
            result(model="a", dtype="fp8-cs", vp_size=1, framework_version="2.10", tokens_per_second=800),
            result(model="a", framework_version="2.9", tokens_per_second=900),
            result(model="a", tp_size=1, framework_version="3", tokens_per_second=999),
            result(model="b", tp_size=4, tokens_per_second=80),
            result(model="b", tp_size=4, seq_len=2048, tokens_per_second=90),
            result(model="c", fsdp=8, cuda_graphs=True),
            result(model="d", dtype=""),
            result(model="e", tokens_per_second=""),
        ]
    )
    columns = ["match", "tokens_per_second", "nearest_tokens_per_second_per_gpu", "differences", "not_stated"]
    assert warehouse.query("recipe_results").select(columns).rows() == [
        ("exact", 800, None, None, "cuda_graphs"),
        ("nearest", None, 10, "tp_size 2 → 4", None),
        ("nearest", None, 125, "use_mcore_fsdp false → true; cuda_graphs false → true", None),
        ("nearest", None, 125, "dtype fp8 → unknown", None),
        ("none", None, None, None, None),
    ]
    assert warehouse.query("recipe_results", model="a", all_results=True).height == 3


def test_a_diff_pairs_like_with_like(load, warehouse):
    load([recipe(model="gone"), recipe(), recipe(num_gpus=16), recipe(num_gpus=32)], "2025-01/r.csv")
    later = [
        recipe(model="new"),
        recipe(num_gpus=4),
        recipe(),
        recipe(num_gpus=32, tp_size=4),
        recipe(system="b200"),
    ]
    load([row | {"cuda_graphs": row["system"] == "b200"} for row in later], "2025-02/r.csv")
    assert warehouse.query("recipe_diff", unchanged=True).select("model", "change", "differences").rows() == [
        ("gone", "removed", None),
        ("m", "same", None),
        ("m", "changed", "num_gpus 16 → 4"),
        ("m", "changed", "tp_size 2 → 4"),
        ("new", "added", None),
    ]
    systems = warehouse.query(
        "recipe_diff", across="gpu_model", baseline="h100", candidate="b200", num_gpus=8, model="m"
    )
    assert systems.select("release", "differences").rows() == [("2025-02", "cuda_graphs false → true")]


@pytest.mark.parametrize(
    "only", [{"num_gpus": 8}, {"num_gpus": 16}, {"release": "2025-01"}, {"release": "2025-02"}]
)
def test_a_filter_does_not_make_a_changed_recipe_added_or_removed(load, warehouse, only):
    load([recipe(num_gpus=8)], "2025-01/r.csv")
    load([recipe(num_gpus=16)], "2025-02/r.csv")
    rows = warehouse.query("recipe_diff", **only)
    assert rows.select("change", "differences").rows() == [("changed", "num_gpus 8 → 16")]


def test_a_system_without_an_earlier_table_is_not_all_new(nemo):
    added = nemo.query("recipe_diff", baseline="2025-07", candidate="2025-09")
    assert added.select("model", "change").rows() == [("qwen2.5-vl-32b", "added"), ("qwen2.5-vl-7b", "added")]


def test_own_runs_stand_beside_the_nearest_published_one(load, warehouse):
    published = [
        result(tokens_per_second=1000, framework_version="1.9"),
        result(tokens_per_second=1600, framework_version="1.10"),
        result(tokens_per_second=9000, num_gpus=16, framework_version="2"),
        result(tokens_per_second=500, dtype="bf16", num_gpus=4),
    ]
    load(published, set={"is_published": "true"})
    own = [result(tokens_per_second=rate) for rate in (700, 800, 1500)]
    load([*own, result(dtype="bf16", tokens_per_second=900), result(seq_len=64)])
    columns = ["ratio", "published_version", "n_runs", "differences"]
    assert warehouse.query("versus_published").select(columns).rows() == [
        (0.5, "1.10", 3, None),
        (0.9, None, 1, "num_gpus 8 → 4"),
    ]
    assert warehouse.query("versus_published", published_version="1.9", dtype="fp8")["ratio"].to_list() == [
        0.8
    ]


def test_kernels_nodes_and_network_are_differences_from_a_published_run(load, warehouse):
    load([result(num_nodes=2, enable_roce=True)], set={"is_published": "true"})
    load([result(num_nodes=4, enable_roce=False, fast_kernels="['True']", fast_moe=2)])
    assert warehouse.query("versus_published")["differences"].item() == (
        "num_nodes 4 → 2; enable_roce false → true; fast_kernels ['True'] → off; fast_moe 2 → 0"
    )
