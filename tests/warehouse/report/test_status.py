"""The status is green only where every alert had something to judge."""

import pytest

from tests.support import run
from warehouse.report import write_report

pytestmark = pytest.mark.slow


def test_an_empty_warehouse_is_not_checked(warehouse, tmp_path):
    entries = {"section": ("throughput", "sources"), "alert": ("regression", "stale_data", "rejected_rows")}
    spec = "".join(f'[[{kind}]]\nuse = "{name}"\n' for kind, names in entries.items() for name in names)
    (tmp_path / "spec.toml").write_text(spec)
    made = write_report(warehouse, tmp_path / "spec.toml", tmp_path / "out")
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


def test_a_refused_file_fires_though_it_stores_no_row(cli, load, report, tmp_path):
    load([run()])
    (tmp_path / "broken.csv").write_bytes(b"\x1f\x8b not what it seems")
    assert cli("ingest", tmp_path / "broken.csv").exit_code == 1
    result = report('[[alert]]\nuse = "refused_files"')
    assert (result.exit_code, "broken.csv was not loaded" in (result.out / "index.html").read_text()) == (
        3,
        True,
    )


def test_with_nothing_ingested_the_last_news_are_still_the_news(load, report):
    def told():
        return (report('[[section]]\nuse = "new"').out / "report.md").read_text()

    load([run()])
    assert "in this first report" in told()
    load([run(model="a"), run(model="b")])
    assert "2 runs of 2 models since the last report: 2 ran." in told()
    assert "2 runs of 2 models arrived by" in told()
