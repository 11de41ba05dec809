"""The alerts on slow-downs and failures: what they say, and that they stay open until they are accepted."""

import pytest

from tests.support import one, run, shared, write_rows
from warehouse import Warehouse
from warehouse.report import check_alerts, write_report
from warehouse.report.content.notices import notices

pytestmark = pytest.mark.slow

ALERTS = '[[alert]]\nuse = "regression"\n[[alert]]\nuse = "new_failure"\n'
ODD = "it's; $(true)"


def night(day, rate, **changes):
    return run(measured_at=f"2020-03-{day:02}", tokens_per_second=rate, is_valid=rate is not None, **changes)


def versions(model, *rates, **changes):
    return [
        run(
            model=model,
            framework_version=f"1.{n}",
            tokens_per_second=rate,
            is_valid=rate is not None,
            **changes,
        )
        for n, rate in enumerate(rates)
    ]


def test_several_nights(load, cli, report, warehouse, tmp_path, server):
    def tonight(*nights):
        load([row for day, rate in nights for row in (night(day, rate), night(day, 700, model="steady"))])
        return write_report(warehouse, tmp_path / "spec.toml", tmp_path / "out")

    (tmp_path / "spec.toml").write_text('[[alert]]\nuse = "regression"')
    said = (
        "m (full) on 1 × H100-SXM, length 1,024, batch 8: 50% slower since 12 March 2020, from 1,000 to 500"
    )
    made = tonight((10, 1000), (11, 1000), (12, 500))
    (finding,) = made.findings
    assert (finding.text, made.status) == (f"{said} tokens/s (unconfirmed, 2 runs).", "needs attention")
    assert finding.next_step.startswith("No repeat confirms it yet")
    assert '<span class="new">' in made.path.read_text()
    assert [said in post["text"] and "steady" not in post["text"] for post in server.posts] == [True]

    made = tonight((13, 500))
    (finding,) = made.findings
    assert (finding.text, len(server.posts)) == (f"{said} tokens/s (confirmed, 4 runs).", 1)
    assert '<span class="new">' not in made.path.read_text()

    assert "Accepted 1 slow-down" in cli(*finding.accept_command, "--reason", "A security patch").stdout
    made = tonight((14, 500))
    assert (made.status, made.findings) == ("fine", [])
    assert "2 configurations compared; 1 slow-down accepted" in made.path.read_text()

    assert "50% slower since 15 March 2020, from 500 to 250" in tonight((15, 250)).findings[0].text
    assert (tonight((16, 1000), (17, 1000)).status, len(server.posts)) == ("fine", 2)


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Each model is a case."""
    rows = [
        *versions("mended", 1000, 500, 1000),
        *versions("noisy", 1000, 930),
        *versions("slow", 1000, 850),
        *versions("broken", 1000, None),
        *versions("creeping", 1000, 960, 920, 880),
        *(
            {
                "model": "bare",
                "dtype": "fp8",
                "framework_version": v,
                "tokens_per_second": r,
                "is_valid": True,
            }
            for v, r in (("3.0", 1000), ("3.1", 500))
        ),
        *(night(day, 1000 if day == 1 else 500, model=ODD) for day in (1, 2, 3)),
        *(
            night(day, None, model="samples", seq_len=None) | {"samples_per_second": rate, "is_valid": True}
            for day, rate in ((5, 8), (6, 4))
        ),
        *(
            night(day, (1000 + n) * (0.91 if n < 25 and day == 9 else 1), model=f"m{n}", seq_len=512)
            | {"driver": 550 + day, "host": f"h{day * (n == 0)}"}
            for n in range(31)
            for day in (8, 9)
        ),
    ]
    folder = tmp_path_factory.mktemp("many")
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(write_rows(folder / "runs.csv", rows))
    return warehouse


def test_what_is_open_fires_and_what_changed_together_is_one_line(many, report, server):
    result = report(ALERTS, "--warehouse", many.path)
    lines = [
        line
        for line in result.stdout.splitlines()
        if line.startswith(("Alert", "  ")) and "cause" not in line
    ]
    assert [line.split(" (")[0].strip() for line in lines] == [
        *("Alert: Regressions", "25 configurations", "bare", "samples", "slow", ODD),
        *("Alert: New failures", "broken"),
    ]
    together = (
        "25 configurations (full, H100-SXM, 1 GPU, length 512, batch 8): 9% slower since 9 March 2020, in the "
        "median (confirmed, 50 runs). Changed: driver 558 → 559; host h8 → h9 (in 1 of 25)."
    )
    markdown, page = ((result.out / name).read_text() for name in ("report.md", "index.html"))
    assert all(together in text for text in (result.stdout, markdown, page, server.posts[0]["text"]))
    assert "  bare (fp8): 50% slower since version 3.1" in result.stdout
    assert "50% slower since 6 March 2020, from 8 to 4 samples/s" in result.stdout
    runs = many.sql("SELECT run_id FROM runs WHERE model = 'slow' ORDER BY framework_version")["run_id"]
    assert f"To look for the cause: tunehouse diff {' '.join(runs)}" in result.stdout
    assert (result.exit_code, "tunehouse accept 2020-03-09" in markdown) == (3, True)


def test_a_pinned_baseline_catches_what_creeps(many, report):
    pinned = '[[alert]]\nuse = "regression"\nparams = { baseline = "1.0", model = "creeping" }'
    result = report(pinned, "--warehouse", many.path, "--alerts-only")
    assert "12% slower since version 1.3, from 1,000 to 880" in result.stdout
    assert not result.out.exists()


def test_accepting_needs_a_name_and_a_reason_and_can_be_undone(many, cli, warehouse):
    warehouse.path = many.path
    assert cli("accept", "samples").exit_code == 2
    refused = cli("accept", "samples", "nothing", "--reason", "r")
    assert (refused.exit_code, 'No open slow-down matches "nothing"' in refused.stderr) == (1, True)
    assert len(warehouse.accept(ODD, "2020-03-09", "3.1", reason="Expected")) == 27
    assert one(warehouse, "SELECT round(ratio, 6), reason FROM acceptances WHERE model = ?", [ODD]) == (
        0.5,
        "Expected",
    )
    assert [line.split()[1] for line in cli("accept").stdout.splitlines()] == ["samples", "slow"]
    assert cli("accept", "--undo", "samples").exit_code == 1
    assert "Opened 27 slow-downs again" in cli("accept", "--undo", "all").stdout
    assert one(warehouse, "SELECT count(*) FROM acceptances") == 0


def test_forty_five_nights_have_one_account(warehouse):
    warehouse.ingest(shared("cases/answers/nights.csv"))
    slower, failing, *_ = (notices(alert.incidents) for alert in check_alerts(warehouse, send=False).alerts)
    ((slower,), (failing,)) = slower, failing
    assert slower.text.startswith(
        "4 configurations (qwen2.5-7b, lora, bf16, length 4,096): 22% slower since 19 Dec"
    )
    assert slower.text.endswith("Changed: framework_version 4.57.0 → 5.0.1.")
    assert failing.text.startswith("qwen2.5-32b (full, bf16) on 8 × A100-SXM-80GB")
    assert ("fails since 29 December" in failing.text, "(failed runs: 2)" in failing.text) == (True, True)
    # The dip of nine nights was real, so none of its runs is an outlier.
    assert warehouse.query("doubts").is_empty()
