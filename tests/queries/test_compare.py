import pytest

from ingest.errors import UsageError
from tests.support import run

pytestmark = pytest.mark.slow

RATIOS = ("n_pairs", "median_ratio", "geomean_ratio")


def compare(warehouse, axis, **params):
    (row,) = warehouse.query("compare", axis=axis, **params).rows(named=True)
    return row


def ratios(warehouse, axis, **params):
    return sorted(warehouse.query("compare_pairs", axis=axis, **params)["ratio"].drop_nulls())


def test_roce_makes_no_difference_in_the_sample(examples):
    row = compare(examples, "enable_roce")
    figures = [row[name] for name in (*RATIOS, "min_ratio", "max_ratio")]
    assert figures == pytest.approx([5, 1.0049, 1.0044, 0.9968, 1.0113], abs=5e-5)
    assert (row["baseline"], row["candidate"], row["verdict"], row["n_runs"]) == ("false", "true", "same", 10)
    assert compare(examples, "enable_roce", baseline=1, candidate="off")["median_ratio"] < 1


@pytest.mark.parametrize(
    ("axis", "baseline", "candidate", "expected", "verdict"),
    [
        ("gpu_model", "NVIDIA-A100-80GB-PCIe", "A100-SXM-80GB", (49, 1.1800, 1.4275), "faster"),
        ("gpu_model", "A100-PCIe-80GB", "l40s", (76, 0.7398, 0.5799), "slower"),
        ("gpu_model", "A100-PCIe-80GB", "H100-PCIe", (15, 1.8263, 2.0639), "faster"),
        ("method", "sft", "lora", (36, 1.1369, 1.2455), "faster"),
    ],
)
def test_the_929_runs(sweep, axis, baseline, candidate, expected, verdict):
    row = compare(sweep, axis, baseline=baseline, candidate=candidate)
    assert [row[name] for name in RATIOS] == pytest.approx(expected, abs=5e-5)
    assert row["verdict"] == verdict
    assert len(ratios(sweep, axis, baseline=baseline, candidate=candidate)) == expected[0]


def test_a_breakdown_shares_out_the_pairs(sweep):
    rows = sweep.query("compare", axis="gpu_model", baseline="A100-PCIe-80GB", candidate="L40S", by="model")
    assert rows["n_pairs"].sum() == 76
    assert rows["breakdown"].to_list() == ["granite-13b-v2", "granite-8b-code-base", "llama-7b"]


def test_with_no_pair_the_answer_says_what_else_differs(sweep):
    row = compare(sweep, "gpu_model", baseline="A100-SXM-80GB", candidate="L40S")
    assert (row["n_pairs"], row["verdict"], row["also_differs"]) == (0, "too few pairs", "model")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"axis": "number_gpus"}, "num_gpus"),
        ({"axis": "roce"}, "enable_roce"),
        ({"axis": "method", "by": "modle"}, "model"),
    ],
)
def test_an_unknown_axis_gets_the_nearest_names(examples, params, message):
    with pytest.raises(UsageError, match=f"The nearest are: {message}"):
        examples.query("compare", **params)


def test_an_unknown_value_gets_those_that_there_are(examples):
    assert "bf16, fp8" in examples.notes("compare", axis="dtype", baseline="fp4")[0]


def test_verdicts_follow_the_interval(warehouse, load):
    cases = {
        "faster": [1.10, 1.12, 1.14],
        "same": [1.004, 1.005, 1.006],
        "slower": [0.8, 0.82, 0.81],
        "too few pairs": [2, 2],
        "unclear": [1.02, 1.10, 1.18],
    }
    load(
        [
            run(model=name, seq_len=512 * place, optimizer=optimizer, tokens_per_second=1000 * factor)
            for name, factors in cases.items()
            for place, ratio in enumerate(factors, 1)
            for optimizer, factor in (("adam", 1), ("lion", ratio))
        ]
    )
    rows = warehouse.query("compare", axis="optimizer", by="model")
    assert rows["verdict"].to_list() == rows["breakdown"].to_list() == list(cases)
    # The logs have mean 0.113222 and deviation 0.017860; t is 4.3027.
    assert rows.select("low_ratio", "high_ratio").row(0) == pytest.approx((1.07128, 1.17068), abs=2e-5)


def test_repeats_count_once_and_one_sided_matches_are_counted(warehouse, load):
    tried = {
        512: ([90, 100, 500], [200]),
        1024: ([100], [None]),
        2048: ([None], [100]),
        4096: ([None], [None]),
    }
    load(
        [
            run(seq_len=length, dtype=dtype, tokens_per_second=rate, is_valid=rate is not None)
            for length, sides in tried.items()
            for dtype, rates in zip(("bf16", "fp8"), sides, strict=True)
            for rate in rates
        ]
    )
    row = compare(warehouse, "dtype")
    assert [row[name] for name in (*RATIOS, "n_only_baseline_ran", "n_only_candidate_ran")] == [1, 2, 2, 1, 1]


def test_adapter_settings_follow_the_method_and_no_configuration_counts_twice(warehouse, load):
    load(
        [
            run(),
            run(method="lora", r=4, lora_alpha=16, tokens_per_second=1500),
            run(method="lora", r=16, lora_alpha=16, tokens_per_second=1250),
            run(method="gptq-lora", r=16, lora_alpha=16, tokens_per_second=1000),
        ]
    )
    assert ratios(warehouse, "method", baseline="full", candidate="lora") == [1.5]
    assert ratios(warehouse, "method", baseline="gptq-lora", candidate="lora") == [1.25]
    assert ratios(warehouse, "r", baseline=16, candidate=4) == [1.2]


def test_nodes_follow_the_gpus_and_roce_has_no_effect_on_one_node(warehouse, load):
    load(
        [
            run(num_gpus=gpus, num_nodes=gpus // 8, batch_size=32, enable_roce=roce, tokens_per_second=rate)
            for gpus, roce, rate in [
                (8, 0, 100),
                (8, 1, 100),
                (16, 0, 150),
                (16, 1, 180),
                (32, 0, 150),
                (32, 1, 360),
            ]
        ]
    )
    assert ratios(warehouse, "num_gpus", baseline=8, candidate=16) == [1.8]
    assert ratios(warehouse, "num_gpus", baseline=16, candidate=32) == [1, 2]
    assert ratios(warehouse, "enable_roce") == [1.2, 2.4]


def test_the_rest_of_the_batch_follows_one_of_its_parts(warehouse, load):
    load([
        run(model=model, batch_size=batch, grad_accum=passes, tokens_per_second=rate)
        for model, batch, passes, rate in [
            ("same passes", 8, 4, 100), ("same passes", 16, 4, 110),
            ("same step", 8, 4, 100), ("same step", 16, 2, 120),
            ("neither", 8, 4, 100), ("neither", 16, 1, 900),
        ]
    ])  # fmt: skip
    assert ratios(warehouse, "batch_size") == ratios(warehouse, "micro_batch_size") == [1.1, 1.2]
    assert ratios(warehouse, "global_batch_size") == [1.1]


def test_an_absent_switch_or_setting_is_a_side(warehouse, load):
    load(
        [
            run(),
            run(fast_kernels="['True']", tokens_per_second=1200),
            run(packing="on", tokens_per_second=1300),
        ]
    )
    assert [compare(warehouse, "fast_kernels")[name] for name in ("baseline", "median_ratio")] == ["off", 1.2]
    assert [compare(warehouse, "packing")[name] for name in ("baseline", "median_ratio")] == ["unset", 1.3]


@pytest.mark.parametrize(("axis", "off"), [("tp_size", 1), ("ep_size", 1), ("vp_size", 1), ("fast_moe", 0)])
def test_an_absent_degree_is_the_same_side_as_one_that_is_off(warehouse, load, axis, off):
    tried = [(512, None, 100), (512, 2, 150), (1024, off, 100), (1024, 2, 200)]
    load([run(num_gpus=2, seq_len=n, tokens_per_second=rate, **{axis: degree}) for n, degree, rate in tried])
    assert compare(warehouse, axis)["n_pairs"] == 2
    assert ratios(warehouse, axis, baseline=off) == ratios(warehouse, axis, baseline="unset") == [1.5, 2]


def test_published_results_are_neither_paired_nor_pooled_with_a_users_own(warehouse, load):
    load([run(dtype="bf16"), run(dtype="fp8", tokens_per_second=1100)])
    theirs = {"model": "m", "gpu_model": "H100-SXM", "is_published": True}
    load(
        [
            theirs | {"dtype": key, "tokens_per_second_per_gpu": rate}
            for key, rate in (("bf16", 10), ("fp8", 15))
        ]
    )
    rows = warehouse.query("compare", axis="dtype")
    assert rows.select("is_published", "n_pairs", "median_ratio").rows() == [(False, 1, 1.1), (True, 1, 1.5)]


def test_many_values_share_the_most_measured_as_their_baseline(warehouse, load):
    load([run(seq_len=length) for length in range(1, 11)] + [run(model="other", seq_len=5)])
    assert warehouse.query("compare", axis="seq_len")["baseline"].to_list() == ["5"] * 9


def paired(ratios_of, **labels):
    """A pair along `kernel` for each ratio. The pairs differ in their length."""
    return [
        run(seq_len=length, kernel=kernel, tokens_per_second=1000 * factor, **labels)
        for length, ratio in enumerate(ratios_of, 1)
        for kernel, factor in (("a", 1), ("b", ratio))
    ]


def test_the_verdict_goes_with_the_median(warehouse, load):
    load(paired([0.1] * 3 + [1 + place / 100 for place in range(4, 21)]))
    row = compare(warehouse, "kernel")
    assert (row["verdict"], row["geomean_ratio"] < 1) == ("faster", True)
    # Of 20 values, the 6th to the 15th hold the median with a chance of 95.9%.
    figures = [row[f"{name}_ratio"] for name in ("median_low", "q1", "median", "q3", "median_high")]
    assert figures == pytest.approx([1.06, 1.0575, 1.105, 1.1525, 1.15])


def test_many_pairs_of_few_models_are_little_evidence(warehouse, load):
    effects = {"a": 1.10, "b": 1.06, "c": 1.08, "d": 0.93}
    load(
        [
            row
            for model, effect in effects.items()
            for row in paired([effect + place / 10_000 for place in range(30)], model=model)
        ]
    )
    row = compare(warehouse, "kernel")
    assert (row["n_pairs"], row["n_models"], row["verdict"], row["varies_by"]) == (120, 4, "unclear", "model")
    assert row["low_ratio"] < 1 < row["high_ratio"]


def test_the_column_that_parts_the_groups_is_named(warehouse, load):
    noise = [0.99, 1.01, 1.0, 0.98, 1.02]
    old = paired([1.02 * each for each in noise], framework_version="2.4", grad_accum=4)
    new = paired([2.77 * each for each in noise], framework_version="2.7", grad_accum=1, paged=True)
    load(old + new)
    assert compare(warehouse, "kernel")["varies_by"] == "framework_version"
    assert compare(warehouse, "kernel", framework_version="2.7")["varies_by"] is None
    notes = " ".join(warehouse.notes("compare", axis="kernel"))
    assert "1.02 with framework_version=2.4, 2.77 with framework_version=2.7" in notes


def test_an_impossible_run_is_no_failure_of_its_side(warehouse, load):
    load([run(num_gpus=4, fast_moe=0), run(num_gpus=4, fast_moe=8, tokens_per_second=None, is_valid=False)])
    row = compare(warehouse, "fast_moe")
    assert (row["n_only_baseline_ran"], row["n_impossible"]) == (0, 1)
