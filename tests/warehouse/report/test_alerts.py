from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.support import run
from warehouse.store import draft

pytestmark = pytest.mark.slow

REJECTS = '[[alert]]\nuse = "rejected_rows"\n'
# An alert that needs no rows in the warehouse.
OURS = """[[alert]]\ntitle = "Ours"\nsql = "SELECT 'eight' AS problem WHERE true"\n"""
BAD = [run(), run(num_gpus="eight")]


def test_data_is_stale_until_a_new_row_arrives(load, report, monkeypatch):
    stale = '[[alert]]\nuse = "stale_data"\n'
    with monkeypatch.context() as patch:
        patch.setattr(draft, "datetime", SimpleNamespace(now=lambda zone: datetime.now(zone) - timedelta(8)))
        load([run()])
    load([run()], "copy.csv")
    assert report(stale).exit_code == 3
    assert report(stale + "params = { days = 9 }").exit_code == 0
    load([run(seq_len=512)])
    assert report(stale).exit_code == 0


def test_a_rejected_row_is_sent_once_while_it_lasts_and_again_if_it_returns(load, report, server):
    nights = []
    for rows in (BAD, [run(seq_len=1), *BAD], [run()], [*BAD, BAD[1]]):
        load(rows, "results.csv")
        result = report(REJECTS, "--alerts-only")
        nights.append((result.exit_code, len(server.posts)))
    assert "Alert: Rejected rows (2)" in result.stdout
    assert nights == [(3, 1), (3, 1), (0, 1), (3, 2)]
    assert 'line 3: column "num_gpus": "eight" is not a whole number' in server.posts[0]["text"]


def test_a_busy_webhook_is_tried_again(report, server):
    server.statuses = [429, 503]
    assert "Sent 1 new incident" in report(OURS).stdout
    assert (server.attempts, len(server.posts)) == (3, 1)


@pytest.mark.parametrize(
    ("statuses", "cause"),
    [
        ([500, 500], "HTTP 500"),
        ([404], "HTTP 404"),
        ([302], "HTTP 302"),
        (["silence"] * 2, "no answer in 0.3 s"),
    ],
)
def test_a_failed_delivery_is_made_next_time_even_if_the_alert_is_over(report, server, statuses, cause):
    server.statuses = list(statuses)
    failed = report(OURS + "[webhook]\nattempts = 2\ntimeout_seconds = 0.3")
    assert (failed.exit_code, server.posts) == (3, [])
    assert cause in failed.stderr
    assert "SECRET" not in failed.output + "".join(path.read_text() for path in failed.out.iterdir())
    assert [report(OURS.replace("true", "false")).exit_code for _ in range(2)] == [0, 0]
    assert ["eight" in post["text"] for post in server.posts] == [True]
    assert server.attempts == len(statuses) + 1


def test_a_malformed_address_is_not_repeated(report, monkeypatch):
    monkeypatch.setenv("TUNEHOUSE_WEBHOOK_URL", "SECRET token")
    result = report(OURS)
    assert "TUNEHOUSE_WEBHOOK_URL is not an http:// or https:// address" in result.stderr
    assert "SECRET" not in result.output


def test_no_send_and_as_of_leave_the_message_for_later(load, report, server):
    load(BAD)
    assert [report(REJECTS, *options).exit_code for options in (["--no-send"], ["--as-of", 1])] == [3, 3]
    assert server.posts == []
    report(REJECTS + '[webhook]\nlink = "https://example.org/report"', "--alerts-only")
    assert [post["text"].splitlines()[-1] for post in server.posts] == ["https://example.org/report"]


def test_an_alert_that_cannot_run_says_so_once(report, server):
    broken = '[[alert]]\ntitle = "Ours"\nsql = "FROM nowhere"'
    assert [report(broken).exit_code for _ in range(2)] == [3, 3]
    assert ["The alert could not run" in post["text"] for post in server.posts] == [True]


def test_a_misspelt_filter_does_not_pass_for_all_clear(load, report):
    load([run(model="alpha")])
    misspelt = 'params = { model = "alpah" }\n'
    result = report(f'[[alert]]\nuse = "new_failure"\n{misspelt}[[section]]\nuse = "energy"\n{misspelt}')
    assert result.exit_code == 3
    assert 'alert[1].params: Nothing in runs has model "alpah". Did you mean alpha?' in result.stdout
    assert '**Energy:** Nothing in runs has model "alpah"' in (result.out / "report.md").read_text()


def test_a_long_message_is_cut_and_calls_nobody(report, server):
    report("""[[alert]]\ntitle = "Ours"\nsql = "SELECT '<!channel> & @here' AS model, * FROM range(50)" """)
    (post,) = server.posts
    assert "• model=&lt;!channel&gt; &amp; @\u200bhere, range=0" in post["text"]
    assert post["text"].endswith("• and 42 more in the report")
    assert post["mrkdwn"] is False
