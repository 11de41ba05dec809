"""`regressions`, and what else reads the one history. Each model is a case, judged apart from the others."""

from functools import cache

import polars as pl
import pytest

from benchmarks.regression_alarms import confirmed_shares
from ingest.errors import UsageError
from tests.support import run, write_rows
from warehouse import Warehouse


def runs(model, version, *rates, **changes):
    return [
        run(model=model, framework_version=version, tokens_per_second=rate, is_valid=rate is not None)
        | changes
        for rate in rates
    ]


def nights(model, *rates, version=None, first=1, **changes):
    return [
        row
        for day, rate in enumerate(rates, first)
        for row in runs(model, version, rate, measured_at=f"2026-03-{day:02}", **changes)
    ]


def commit(model, name, hour, rate, branch=None, **changes):
    when = {"measured_at": f"2026-03-01T{hour:02}:00:00", "git_commit": name, "git_branch": branch}
    return runs(model, None, rate - 5, rate, rate + 5, **when | changes)


ROWS = [
    *runs("drops", "2.10.0", 800, 808, 792),
    *runs("drops", "2.4.0", 1000, 1010, 990),
    *runs("single", "2.4.0", 1000),
    *runs("single", "2.10.0", 700),
    *runs("breaks", "2.4.0", 1000),
    *runs("breaks", "2.9.0", None),
    *runs("breaks", "2.10.0", None),
    *runs("mended", "2.4.0", 1000),
    *runs("mended", "2.9.0", 900),
    *runs("mended", "2.10.0", 1000),
    *runs("unmatched", "2.4.0", 1000),
    *runs("unmatched", "2.10.0", 500, seq_len=2048),
    *runs("theirs", "2.4.0", 1000, is_published=True),
    *runs("theirs", "2.10.0", 500),
    *runs("scattered", "1", 1000, 1200, 800),
    *runs("scattered", "2", 900, 1100, 750),
    *(
        {"model": "per-gpu", "is_published": True, "is_valid": True, "framework_version": version}
        | {"tokens_per_second_per_gpu": rate}
        for version, rate in {"26.02.01": 800, "25.11": 990, "26.02": 1000}.items()
    ),
    *nights("upgraded", 1000, 1005, 995, version="1", driver="550", host="a"),
    *nights("upgraded", 800, 804, 796, version="2", first=4, driver="560", host="b"),
    *nights("beside", 500, 500, version="1"),
    *nights("beside", 1000, 1000, version="2"),
    *nights("joins", 1000, 990, version="1"),
    *nights("joins", 600, version="2", first=2),
    *nights("failing", 1000, 1001, None, None, None),
    *nights("crashed-once", 1000, 1001, 999, None),
    *nights("short-dip", 1000, 1030, 790, 1005),
    *nights("long-dip", *[1000] * 8, *[850] * 5, *[1000] * 4, 600, *[1000] * 4),
    *runs("two-repeats", None, 23_500, 15_100),
    *commit("hashes", None, 10, 1000, framework_version="a1b2c3d"),
    *commit("hashes", None, 15, 830, framework_version="0f9e8d7"),
    *commit("commits", "b" * 40, 15, 830),
    *commit("commits", "c" * 7, 10, 1000),
    *commit("commits", "c" * 40, 16, 1000),
    *commit("branches", None, 10, 1000, "main"),
    *commit("branches", None, 11, 800, "feature"),
    *commit("aside", "d" * 7, 10, 1000, "main"),
    *commit("aside", "e" * 7, 11, 800, "feature"),
    *commit("aside", "f" * 7, 12, 1001, "main"),
    *commit("two-prs", "2" * 7, 10, 1000, "main"),
    *commit("two-prs", "3" * 7, 11, 500, "one"),
    *commit("two-prs", "4" * 7, 12, 800, "other"),
    *runs("undated", None, 1000, git_commit="9999999"),
    *runs("undated", None, 600, git_commit="1111111"),
    *runs("ingested", None, 800, 600),
    *runs("ingested", None, 1000, measured_at="2020-01-01"),
    *runs("metrics", "1", None, is_valid=True, samples_per_second=10, peak_memory_gib=40, seq_len=None),
    *runs("metrics", "2", None, is_valid=True, samples_per_second=5, peak_memory_gib=20, seq_len=None),
    *runs("llama3-8b", "1", 900_000, dtype="bf16", rack="a"),
    *runs("llama3-8b", "2", 9000, dtype="bf16", rack="a"),
    *runs("llama3-8b", "3", 6000, dtype="bf16", rack="b"),
    *nights("clusters", 1000, 1000, cluster="a"),
    *nights("clusters", 500, 500, cluster="b", first=3),
]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(write_rows(folder / "runs.csv", ROWS))
    return warehouse


@pytest.fixture(scope="module")
def asked(cases):
    """Some columns of a model's rows."""
    answer = cache(lambda **params: cases.query("regressions", **{"by": "model"} | params))

    def asked(model, columns="verdict baseline candidate", **params):
        return answer(**params).filter(model=model).select(columns.split()).rows()

    return asked


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("drops", [("confirmed", "2.4.0", "2.10.0", True)]),
        ("single", [("unconfirmed", "2.4.0", "2.10.0", True)]),
        ("breaks", [("ran then failed", "2.4.0", "2.9.0", True)]),
        ("mended", [("unconfirmed", "2.4.0", "2.9.0", False)]),
        *((model, []) for model in ("unmatched", "theirs", "scattered", "llama3-8b", "beside")),
        ("per-gpu", [("unconfirmed", "26.02", "26.02.01", True)]),
        ("upgraded", [("confirmed", "2026-03-03", "2026-03-04", True)]),
        ("joins", [("unconfirmed", "2026-03-02", "2026-03-02", True)]),
        ("failing", [("ran then failed", "2026-03-02", "2026-03-03", True)]),
        ("short-dip", [("unconfirmed", "2026-03-02", "2026-03-03", False)]),
        ("hashes", [("confirmed", "a1b2c3d", "0f9e8d7", True)]),
        ("commits", [("confirmed", "ccccccc", "bbbbbbb", True)]),
        ("branches", [("confirmed", "main", "feature", True)]),
        ("aside", [("confirmed", "ddddddd", "eeeeeee", False)]),
        ("two-prs", [("confirmed", "2222222", "4444444", True), ("confirmed", "2222222", "3333333", False)]),
        ("undated", [("unconfirmed", "9999999", "1111111", True)]),
    ],
)
def test_the_account_of_a_history(asked, model, expected):
    assert asked(model, "verdict baseline candidate is_open") == expected


@pytest.mark.slow
def test_the_figures_of_a_row(asked):
    assert asked("drops", "ratio n_runs noise_pct") == [pytest.approx((0.8, 6, 1), rel=1e-3)]
    assert asked("failing", "n_runs is_latest") == [(3, True)]
    assert asked("short-dip", "noise_pct")[0][0] < 5
    assert asked("upgraded", "what_changed") == [("driver 550 → 560; framework_version 1 → 2; host a → b",)]
    ((ratio, n_runs, candidate),) = asked("ingested", "ratio n_candidate_runs candidate", verdict="any")
    assert (ratio, n_runs, candidate.endswith("(ingested)")) == (0.7, 2, True)


@pytest.mark.slow
def test_the_other_verdicts_are_given_on_request(asked):
    assert asked("scattered", verdict="any") == [("within noise", "1", "2")]
    assert asked("mended", "verdict is_latest", verdict="any") == [("unconfirmed", False), ("faster", True)]
    assert asked("aside", "verdict baseline", verdict="any") == [
        ("confirmed", "ddddddd"),
        ("same", "ddddddd"),
    ]
    assert asked("beside", verdict="any", across="date") == [("same", "2026-03-01", "2026-03-02")] * 2


@pytest.mark.slow
def test_latest_forgets_what_was_mended_and_keeps_a_failure_that_lasts(asked):
    assert [len(asked(model, latest=True)) for model in ("drops", "breaks", "mended")] == [1, 1, 0]


@pytest.mark.slow
def test_a_named_baseline_skips_the_versions_between(asked):
    named = {"verdict": "any", "candidate": "2.10.0", "baseline": "2.4.0"}
    assert asked("mended", **named) == [("same", "2.4.0", "2.10.0")]
    assert asked("breaks", **named) == [("ran then failed", "2.4.0", "2.10.0")]


@pytest.mark.slow
def test_since_pools_the_nights(asked):
    assert asked("upgraded", since="2026-03-04") == [("confirmed", "before 2026-03-04", "since 2026-03-04")]


@pytest.mark.slow
def test_any_metric_is_followed_and_samples_stand_in_for_tokens(asked):
    assert asked("metrics", "verdict metric ratio") == [("unconfirmed", "samples_per_second", 0.5)]
    assert asked("metrics", "verdict ratio", metric="peak_memory_gib", verdict="faster") == [
        ("less memory", 0.5)
    ]


@pytest.mark.slow
def test_an_ignored_setting_joins_histories_and_by_parts_them(asked):
    assert asked("clusters", "ratio") == [(pytest.approx(0.5),)]
    assert asked("clusters", ignore="rack", by="cluster") == []
    # The rate of version 1 cannot be true, so it is no baseline.
    assert asked("llama3-8b", "baseline candidate", ignore="rack", by="cluster") == [("2", "3")]


@pytest.mark.slow
def test_an_empty_answer_says_what_was_compared(cases):
    assert "history of 1 configuration" in cases.notes("regressions", model="scattered")[0]
    with pytest.raises(UsageError, match=r'"2\.5"\. There are: .*2\.4\.0'):
        cases.query("regressions", baseline="2.5")


@pytest.mark.slow
def test_a_real_dip_is_no_doubt_but_a_lone_slow_run_and_two_far_apart_are(cases):
    doubts = cases.query("doubts").filter(pl.col("model").is_in(["long-dip", "two-repeats", "upgraded"]))
    assert doubts.select("doubt", "observed", pl.col("expected").round()).sort("observed").rows() == [
        ("outlier among repeats", 600, 1000),
        ("repeats disagree", 15_100, 19_300),
        ("repeats disagree", 23_500, 19_300),
    ]
    assert (
        cases.sql("SELECT doubt FROM configs WHERE model = 'two-repeats'").item()
        == "its two repeats disagree"
    )


def test_the_present_is_the_last_level_or_the_failures_since(cases):
    rows = cases.sql(
        "SELECT model, count(*), median(tokens_per_second), max(git_commit), max(doubt) FROM _current_runs GROUP BY 1",
        warn=False,
    )
    present = {model: tuple(rest) for model, *rest in rows.rows()}
    expected = {
        "single": (1, 700, None, None),
        "breaks": (2, None, None, None),
        "upgraded": (3, 800, None, None),
        "failing": (3, None, None, None),
        "crashed-once": (4, 1000, None, "its newest run failed"),
        "long-dip": (9, 1000, None, None),
        "aside": (6, 1000.5, "fffffff", None),
        "beside": (4, 750, None, None),
        "two-repeats": (2, 19_300, None, None),
    }
    assert {model: present[model] for model in expected} == expected


@pytest.mark.slow
def test_an_excluded_run_counts_in_no_answer_until_it_is_included(warehouse, load, cli):
    load([*runs("m", "1", 1000), *runs("m", "2", 600)])
    slow = warehouse.sql("SELECT run_id FROM runs WHERE framework_version = '2'").item()
    assert cli("exclude", slow, "--reason", "shared node").exit_code == 0
    assert warehouse.query("history").is_empty()
    counts = "SELECT run_id, reason, (SELECT count(*) FROM runs), (SELECT sum(n_runs) FROM configs) FROM exclusions"
    assert warehouse.sql(counts).rows() == [(slow, "shared node", 2, 1)]
    assert cli("include", slow).exit_code == 0
    assert warehouse.query("history")["value"].to_list() == [1000, 600]


@pytest.mark.slow
def test_noise_raises_few_alarms_and_a_planted_drop_is_confirmed(tmp_path):
    """The benchmark does the same on 200 histories."""
    found, false_alarms = confirmed_shares(tmp_path, 20, seed=2)
    assert (found >= 0.95, false_alarms <= 0.05) == (True, True)
