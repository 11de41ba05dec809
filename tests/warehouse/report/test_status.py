"""Nights on which the status must not be green, and slow-downs that stay open until they are accepted."""

import pytest

from tests.support import one, run
from warehouse.report import check_alerts, write_report
from warehouse.report.content.answers import Answers
from warehouse.report.content.asking import Asker

ALERTS = "".join(f'[[alert]]\nuse = "{name}"\n' for name in ("regression", "rejected_rows", "refused_files"))


def night(day, rate, **changes):
    return run(measured_at=f"2020-03-{day:02}", tokens_per_second=rate, **changes)


@pytest.fixture
def tonight(warehouse, tmp_path):
    (tmp_path / "spec.toml").write_text(ALERTS)
    return lambda: write_report(warehouse, tmp_path / "spec.toml", tmp_path / "out")


def test_an_empty_warehouse_is_not_checked(warehouse, tmp_path):
    made = write_report(warehouse, out=tmp_path / "out")
    page = made.path.read_text()
    assert (made.status, made.needs_attention) == ("not checked", False)
    assert {alert.status for alert in made.alerts} == {"not checked"}
    assert "Not checked: no alert had anything to judge." in page
    assert 'class="fine"' not in page
    assert page.count('<section class="empty"') == len(made.sections)
    assert not warehouse.path.exists()


def test_the_examples_leave_unchecked_what_they_cannot_show(overview):
    assert {alert.result.slug: alert.status for alert in overview.alerts} == {
        "alert-regression": "not checked",
        "alert-new_failure": "not checked",
        "alert-stale_data": "not checked",
        "alert-rejected_rows": "fine",
        "alert-refused_files": "fine",
    }


def test_several_nights(load, cli, tonight, server, tmp_path):
    def both(day, rate):
        return [night(day, rate), night(day, 700, model="steady")]

    load(both(10, 1000) + both(11, 1000))
    assert tonight().status == "fine"

    # A file that is refused whole stores no row and no reject.
    (tmp_path / "broken.csv").write_bytes(b"\x1f\x8b not what it seems")
    assert cli("ingest", tmp_path / "broken.csv").exit_code == 1
    made = tonight()
    assert made.status == "needs attention"
    assert "broken.csv was not loaded" in made.findings[0].text
    assert "broken.csv" in made.path.read_text()

    load(both(12, 500), "broken.csv")
    said = "m (full) on 1 × H100-SXM, length 1,024, batch 8 is 50% slower since 12 March 2020."
    assert [finding.text for finding in tonight().findings] == [said]
    load(both(13, 500))
    made = tonight()
    assert (made.status, [finding.text for finding in made.findings]) == ("needs attention", [said])
    assert not made.alerts[0].incidents[0].is_new
    assert ["broken.csv" in post["text"] for post in server.posts] == [True, False]

    accepted = cli(*made.findings[0].command, "--reason", "A security patch")
    assert "Accepted 1 slow-down" in accepted.stdout
    load(both(14, 500))
    made = tonight()
    assert (made.status, made.findings) == ("fine", [])
    assert "2 configurations compared; 1 slow-down accepted" in made.path.read_text()

    load(both(15, 250))
    assert "50% slower since 15 March 2020" in tonight().findings[0].text
    load(both(16, 1000) + both(17, 1000))
    assert tonight().status == "fine"
    assert len(server.posts) == 3


@pytest.mark.parametrize("across", ["measured_at", "framework_version"])
def test_a_small_drop_in_most_configurations_is_one_finding(load, cli, tonight, across):
    def rows(n, factor):
        when = {across: f"2020-03-0{n}" if across == "measured_at" else f"2.{n}.0"}
        return [
            run(model=f"m{i}", tokens_per_second=(1000 + i) * (factor if i < 25 else 1), **when)
            for i in range(31)
        ]

    since = "2 March 2020" if across == "measured_at" else "version 2.2.0"
    load(rows(1, 1))
    for n in (2, 3):
        load(rows(n, 0.91))
        made = tonight()
        (finding,) = made.findings
        assert made.status == "needs attention"
        assert finding.text.startswith(f"25 of 31 configurations are 9% slower since {since}")
    assert "Accepted 25 slow-downs" in cli(*finding.command, "--reason", "Known").stdout
    assert tonight().status == "fine"


def test_accepting_names_one_slow_down_needs_a_reason_and_can_be_undone(load, cli, warehouse):
    odd = "it's; $(true)"
    load(
        [night(day, 1000 if day == 1 else 500, model=odd) for day in (1, 2, 3)]
        + [
            night(day, None, model="samples", samples_per_second=rate, seq_len=None)
            for day, rate in ((2, 8), (3, 4))
        ]
    )
    listed = cli("accept").stdout
    assert "50% slower since 3 March 2020, from 8 to 4 samples/s" in listed
    assert len(listed.splitlines()) == 2
    assert cli("accept", "samples").exit_code == 2
    assert cli("accept", "samples", "--reason", " ").exit_code == 2
    refused = cli("accept", "samples", "nothing", "--reason", "r")
    assert (refused.exit_code, 'No open slow-down matches "nothing"' in refused.stderr) == (1, True)

    assert len(warehouse.accept(odd, reason="Expected")) == 1
    assert one(warehouse, "SELECT model, round(ratio, 6), reason FROM acceptances") == (odd, 0.5, "Expected")
    (still,) = check_alerts(warehouse, send=False).alerts[0].incidents
    assert still.message.startswith("samples")
    assert cli("accept", "--undo", "samples").exit_code == 1
    assert "Opened 1 slow-down again" in cli("accept", "--undo", odd).stdout
    assert cli("accept").stdout == listed


def test_a_verdict_picked_from_all_of_them_is_what_the_question_gives(load, warehouse):
    drops = {"same": 1, "small": 0.93, "large": 0.5, "edge": 0.9, "up": 1.3, "broken": None}
    load(
        [
            run(
                model=f"{name}{n}",
                framework_version=version,
                tokens_per_second=rate and rate + k,
                is_valid=bool(rate),
            )
            for name, drop in drops.items()
            for version, rate in (("1.0", 1000), ("1.1", drop and 1000 * drop))
            for n in (1, 3)
            for k in range(n)
        ]
    )
    with warehouse.session() as session:
        asker = Asker(Answers(session, is_many=False))
        for verdict, threshold in [("confirmed", 5), ("unconfirmed", 10), ("ran then failed", 5)]:
            call = {"verdict": verdict, "threshold_pct": threshold, "latest": True}
            direct = warehouse.query("regressions", **call)["model"].to_list()
            assert direct
            assert [row["model"] for row in asker.records("regressions", call)] == direct
