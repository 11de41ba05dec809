"""The gate. Each model is a case, with a branch `main` and a branch `pr`."""

import json
from itertools import count

import pytest

from benchmarks.regression_alarms import gate_shares
from ingest.errors import TunehouseError, UsageError
from tests.support import run, write_rows
from warehouse import Warehouse

pytestmark = pytest.mark.slow

ODD = "<b>a|b</b> @here [x](y)"
# In the order in which they were measured. As text, they sort the other way.
COMMITS = {"e" * 40: "main", "d" * 40: "main", "c" * 40: "main", "b" * 40: "pr", "a" * 40: "pr"}
_SECONDS = count()


def commits(model, *rates, **changes):
    """The runs of each commit: a rate, None for a failure, or a list of those."""
    return [
        run(
            model=model,
            git_commit=commit,
            git_branch=branch,
            tokens_per_second=rate,
            is_valid=rate is not None,
        )
        | {
            "measured_at": f"2026-03-01T1{n}:00:00.{next(_SECONDS):03}",
            "driver": "560" if branch == "pr" else "550",
        }
        | changes
        for n, ((commit, branch), repeats) in enumerate(zip(COMMITS.items(), rates, strict=True))
        for rate in (repeats if isinstance(repeats, list) else [repeats])
    ]


def thrice(rate):
    return [rate * 0.99, rate, rate / 0.99]


ROWS = [
    *commits("slower", [], [], thrice(1000), [], thrice(850)),
    *commits("single", [], [], 1000, [], 920),
    *commits("mended", [], [], thrice(1000), thrice(500), thrice(1010)),
    *commits("main-fell", thrice(1000), thrice(1000), thrice(800), [], thrice(800)),
    *commits("edited", [], thrice(1000), [], [], thrice(800)),
    *commits("edited", [], [], thrice(800), [], [], git_dirty="true"),
    *commits("bad-machine", [], [], thrice(1000), [], [1000, 1000, 600]),
    *commits("faster", [], [], thrice(1000), [], thrice(1200)),
    *commits("breaks", [], [], 1000, [], [None, None]),
    *commits("was-broken", 1000, None, None, [], None),
    *commits("skipped", [], [], 1000, 1000, []),
    *commits("new", [], [], [], [], 1000),
    *commits("crashes-early", [], [], 1000, [], []),
    *commits("crashes-early", [], [], [], [], None, batch_size=None),
    *commits("resized", [], [], 1000, [], [], packing="true"),
    *commits("resized", [], [], [], [], 500, packing="true", attention="flash"),
    *commits("matrix", [], [], 1000, [], 700, framework_version="1.0"),
    *commits("matrix", [], [], 1500, [], 1500, framework_version="2.0"),
    *commits("m", [], [], 1000, [], 800, attention=ODD),
    *commits("m", [], [], 1000, [], 1000, attention="sdpa"),
]
SIDES = ("--baseline", "git_branch=main", "--candidate", "git_branch=pr")


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(write_rows(folder / "runs.csv", ROWS), map={"git_dirty": "extra"})
    return warehouse


@pytest.fixture(scope="module")
def gated(cases):
    return cases.gate("git_branch=main", "git_branch=pr")


@pytest.fixture
def gate(cli, cases):
    return lambda *arguments: cli("gate", *arguments, "--warehouse", cases.path)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("slower", [("slower", -15, True)]),
        ("single", [("slower", -8, False)]),
        ("mended", [("same", 1, None)]),
        ("main-fell", [("same", 0, None)]),
        ("edited", [("slower", -20, True)]),
        ("bad-machine", [("same", 0, None)]),
        ("faster", [("faster", 20, True)]),
        ("breaks", [("now fails", None, True)]),
        ("was-broken", [("still fails", None, None)]),
        ("skipped", [("not run", None, None)]),
        ("new", [("no baseline", None, None)]),
        ("crashes-early", [("now fails", None, False), ("not run", None, None)]),
        ("matrix", [("slower", -30, False), ("same", 0, None)]),
    ],
)
def test_the_verdict_on_a_configuration(gated, model, expected):
    rows = gated.rows.filter(model=model).select("verdict", "change_pct", "is_confirmed").rows()
    assert [(verdict, change and round(change), sure) for verdict, change, sure in rows] == expected


def test_it_says_what_changed_and_what_would_settle_a_doubt(gated):
    (single,) = gated.rows.filter(model="single").to_dicts()
    assert single["what_changed"] == "driver 550 → 560; git_branch main → pr; git_commit ccccccc → aaaaaaa"
    assert not gated.passed
    assert "runs on each side would settle" in gated.as_text()
    assert "The candidate did not run 3 configurations of the baseline." in gated.as_text()


def test_the_exit_status_follows_the_threshold_and_a_commit_may_be_short(gate):
    sides = ("--baseline", "git_branch=main", "--candidate", "git_commit=aaaaaaa", "model=single")
    failed, passed = gate(*sides), gate(*sides, "--threshold-pct", 9, "--format", "json")
    assert (failed.exit_code, failed.stdout.split(":")[0]) == (3, "Failed")
    assert "single 1,000 920 -8.0% slower, unconfirmed" in " ".join(failed.stdout.split())
    assert (passed.exit_code, [row["verdict"] for row in json.loads(passed.stdout)]) == (0, ["same"])


def test_a_key_may_be_a_setting_and_its_text_stays_text_in_markdown(gate, gated):
    result = gate(
        "--baseline",
        "attention=sdpa",
        "--candidate",
        f"attention={ODD}",
        "git_branch=pr",
        "--format",
        "markdown",
    )
    assert (result.exit_code, "| -20.0% | slower, unconfirmed |" in result.stdout) == (3, True)
    for text in (result.stdout, gated.as_markdown()):
        assert "&lt;b&gt;a\\|b&lt;/b&gt; @\u200bhere \\[x\\](y)" in text


def test_nothing_to_compare_is_no_pass(gate, cases):
    misspelt = gate("--baseline", "git_branch=mian", "--candidate", "git_brunch=pr")
    assert (misspelt.exit_code, misspelt.stdout) == (1, "")
    assert ("Did you mean main?" in misspelt.stderr, "Did you mean git_branch?" in misspelt.stderr) == (
        True,
        True,
    )
    with pytest.raises(TunehouseError, match=r"differ in: attention unset → flash\.\n.*ignore=attention"):
        cases.gate("git_branch=main", "git_branch=pr", model="resized")
    with pytest.raises(UsageError, match="KEY=VALUE"):
        cases.gate("main", "git_branch=pr")


def test_an_empty_warehouse_is_no_pass(cli):
    assert cli("gate", *SIDES).exit_code == 1


def test_noise_seldom_fails_it_and_a_drop_of_a_tenth_does(tmp_path):
    """The benchmark does the same on 2,000 pairs."""
    found, false_alarms = gate_shares(tmp_path, 200, seed=0)
    assert (found >= 0.95, false_alarms <= 0.02) == (True, True)
