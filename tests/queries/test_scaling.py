"""The view `scaling`, and the questions `scaling`, `scaling_limit` and `node_cost`."""

import pytest

from tests.support import run

pytestmark = pytest.mark.slow


def on(gpus, nodes, rate, **changes):
    return run(num_gpus=gpus, num_nodes=nodes, batch_size=4 * gpus, tokens_per_second=rate) | changes


def test_the_published_curves(examples):
    strong = examples.query("scaling", model="granite-7b-base", batch_size=8)
    assert strong["num_gpus"].to_list() == [1, 2, 4, 8]
    assert strong["efficiency_pct"].to_list() == pytest.approx([100, 93.8, 87.8, 76.6], abs=0.05)
    weak = examples.query("scaling", model="gpt3-175b", mode="weak").filter(num_gpus=2048)
    assert dict(weak.select("dtype", "efficiency_pct").rows()) == pytest.approx(
        {"bf16": 97.9, "fp8": 94.4}, abs=0.05
    )


@pytest.mark.parametrize(
    ("mode", "steps", "medians"),
    [("strong", [120, 195, 37], [86.54, 77.05, 93.08]), ("weak", [148, 246, 43], [90.89, 97.23, 99.07])],
)
def test_the_steps_of_the_929_runs(sweep, mode, steps, medians):
    rows = sweep.sql(
        "SELECT count(*) AS n, median(step_efficiency_pct) AS efficiency FROM scaling "
        "WHERE mode = ? AND num_gpus = 2 * prev_num_gpus GROUP BY num_gpus ORDER BY num_gpus",
        [mode],
    )
    assert rows["n"].to_list() == steps
    assert rows["efficiency"].to_list() == pytest.approx(medians, abs=0.005)


@pytest.fixture
def across_nodes(warehouse, load):
    load(
        [
            on(2, 1, 200, enable_roce=False),
            on(8, 1, 840, enable_roce=False),
            on(16, 2, 756, enable_roce=False),
            on(16, 2, 1512, enable_roce=True),
            on(8, 2, 630, enable_roce=True),
            on(32, 4, None, enable_roce=True, is_valid=False),
        ]
    )
    return warehouse


def test_one_node_is_on_the_curves_with_and_without_roce_and_nothing_is_clipped(across_nodes):
    rows = across_nodes.query("scaling", mode="weak").sort("enable_roce", "num_gpus")
    assert rows["efficiency_pct"].to_list() == pytest.approx([100, 105, 47.25, 100, 105, 94.5])
    assert rows["is_superlinear"].to_list() == [False, True, False] * 2
    assert across_nodes.query("scaling", mode="best")["tokens_per_second"].to_list() == [200, 840, 1512]


def test_the_limit_is_the_first_real_step_that_does_not_pay(across_nodes):
    def limits(**params):
        rows = across_nodes.query("scaling_limit", mode="weak", **params).sort("enable_roce")
        return rows.select("verdict", "prev_num_gpus", "num_gpus").rows()

    assert limits() == [("gets slower", 8, 16), ("still pays", 8, 16)]
    assert limits(min_efficiency_pct=95)[1] == ("stops paying", 8, 16)
    assert limits(min_efficiency_pct=110) == [("stops paying", 2, 8)] * 2


def test_crossing_nodes_is_measured_on_the_same_gpus_and_on_steps(across_nodes):
    rows = across_nodes.query("node_cost")
    assert rows.select("basis", "prev_num_gpus", "num_gpus", "enable_roce", "n_runs").rows() == [
        ("same GPUs", 8, 8, True, 2),
        ("scaling step", 8, 16, False, 2),
        ("scaling step", 8, 16, True, 2),
    ]
    assert rows["cost_pct"].to_list() == pytest.approx([25, 55, 10])
    assert rows["inside_cost_pct"].to_list() == pytest.approx([None, -5, -5])


def test_a_curve_has_one_source_and_one_setup(warehouse, load):
    load([on(1, 1, 100), on(2, 1, 190, is_published=True), on(4, 1, 350, optimizer="lion")])
    assert warehouse.sql("SELECT mode, num_gpus FROM scaling ORDER BY ALL").rows() == [
        ("best", 1),
        ("best", 4),
    ]


def crossings(warehouse, basis):
    rows = warehouse.query("node_cost").filter(basis=basis)
    return rows.select("prev_num_nodes", "num_nodes", "enable_roce", "cost_pct", "inside_cost_pct").rows()


@pytest.mark.parametrize("roce", [None, True])
def test_every_two_node_counts_of_the_same_gpus_are_a_crossing(warehouse, load, roce):
    load([on(16, nodes, rate, enable_roce=roce) for nodes, rate in ((1, 1600), (2, 1200), (16, 600))])
    assert crossings(warehouse, "same GPUs") == [
        (1, 2, roce, 25, None),
        (1, 16, roce, 62.5, None),
        (2, 16, roce, 50, None),
    ]


def test_a_crossing_keeps_its_network_and_needs_the_number_of_gpus(warehouse, load):
    networks = [on(8, 2, 900, enable_roce=True), on(8, 4, 300, enable_roce=False), on(8, 8, 200)]
    load([*networks, on(8, 1, 100, model="n", num_gpus=None), on(8, 2, 190, model="n", num_gpus=None)])
    assert crossings(warehouse, "same GPUs") == []


def test_one_node_with_and_without_roce_is_one_side_of_a_crossing(warehouse, load):
    load([on(8, 1, 790, enable_roce=False), on(8, 1, 810, enable_roce=True), on(8, 2, 600, enable_roce=True)])
    assert crossings(warehouse, "same GPUs") == [(1, 2, True, 25, None)]


def test_a_step_that_began_on_two_nodes_is_not_inside_one(warehouse, load):
    load([on(4, 2, 300), on(8, 1, 800), on(16, 2, 1200)])
    assert crossings(warehouse, "scaling step") == [(1, 2, None, 25, None)]


def test_an_absent_degree_is_on_the_curve_of_degree_one(warehouse, load):
    load([on(1, 1, 100), on(2, 1, 150, tp_size=1, ep_size=1, fast_moe=0)])
    assert warehouse.query("scaling", mode="weak")["efficiency_pct"].to_list() == [100, 75]
