"""A name or a value that does not exist gets the nearest that do."""

import re

import pytest

from tests.support import run
from warehouse import TunehouseError, Warehouse
from warehouse.ask.answers import ask
from warehouse.ask.free_sql import run_sql


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("FROM run_metric", "Did you mean run_metrics"),
        ("FROM session", 'no view or question "session"'),
        ("FROM fastest", "FROM fastest()"),
        ("FROM fastst()", "Did you mean fastest()"),
        ("FROM runs()", "Write: FROM runs"),
        ("FROM fastest(modle := 'm')", "model"),
        ("SELECT number_gpus FROM runs", "a source's name for num_gpus."),
        ("SELECT r.tokens_per_sample FROM runs AS r", "a source's name for seq_len."),
        ("SELECT * EXCLUDE (model_name) FROM configs", "a source's name for model."),
        ("SELECT train_tokens_per_second FROM runs", "for trainer_tokens_per_second."),
        ("SELECT step_time_ms FROM runs", "for step_seconds, in another unit: step_time_ms × 0.001."),
        ("SELECT tokens_per_secnd FROM runs", "Did you mean tokens_per_second"),
        ("SELECT tokens_per_joule FROM runs", "It is in: configs, run_metrics"),
        ('FROM runs WHERE model = "llama3.1-70b"', "single quotes: 'llama3.1-70b'"),
    ],
)
def test_an_unknown_name(session, sql, hint):
    with pytest.raises(TunehouseError, match=re.escape(hint)):
        run_sql(session, sql)


def test_a_sources_column_that_became_a_setting(load, warehouse):
    load([run(optimizer="adamw")])
    with pytest.raises(TunehouseError, match=re.escape("Write: settings['optimizer']")):
        warehouse.sql("SELECT optimizer FROM runs")


@pytest.mark.parametrize(
    ("question", "params", "note"),
    [
        ("fastest", {"model": "granite-7b"}, 'runs has model "granite-7b". Did you mean granite-7b-base'),
        ("fastest", {"num_gpus": 3}, 'has num_gpus "3". The nearest are: 1, 2, 4.'),
        (
            "recipe",
            {"model": "llama3-71b"},
            'Nothing in recipes has model "llama3-71b". Did you mean llama3-70b',
        ),
        ("gpu_hours", {"state": "COMPLETE"}, 'Nothing in jobs has state "COMPLETE". Did you mean'),
        ("launch_vs_recipe", {"job_id": "1038302"}, 'has job_id "1038302". Did you mean 1038301'),
        ("goodput", {"run_name": "rewnd"}, "Did you mean rewind"),
    ],
)
def test_a_filter_that_matches_nothing(session, question, params, note):
    assert note in ask(session, question, params).notes[0]


@pytest.mark.slow
def test_it_is_told_where_the_answer_has_rows(examples):
    told = []
    warehouse = Warehouse(examples.path, notify=told.append)
    assert len(warehouse.query("fit", model="granite-7b", num_gpus=3, seq_len=1000, batch_size=3))
    assert [note.partition(" Did")[0] for note in told] == ['Nothing in runs has model "granite-7b".']


def test_a_filter_that_matches_is_not_told(session):
    assert ask(session, "gpu_hours", {"state": "completed"}, with_notes=False).notes == []
