"""Help, exit statuses and completion."""

import json
from importlib.metadata import version

import click
import pytest
from click.shell_completion import ShellComplete

from tests.support import run, tunehouse, write_rows
from warehouse.cli import COMMANDS
from warehouse.cli import cli as commands


@pytest.mark.parametrize("name", COMMANDS)
def test_the_command_and_its_options_have_help(cli, name):
    command = commands.get_command(click.Context(commands), name)
    assert command.help
    assert [each.name for each in command.params if isinstance(each, click.Option) and not each.help] == []
    assert f"{name} " in cli(name, "--help").stdout


def test_version(cli):
    assert cli("--version").stdout == f"tunehouse {version('tunehouse')}\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ingest", "nowhere.csv"], 1, "no such file"),
        (["remove", "nowhere.csv"], 1, "never been written"),
        (["sql", "FROM nothing_like_it"], 1, "nothing_like_it"),
        (["sql", "SELECT 1", "--output", "/nowhere/x.csv"], 1, "/nowhere/x.csv"),
        (["ingest"], 2, "--examples"),
        (["ingest", "a.csv", "--set", "novalue"], 2, "COLUMN=VALUE"),
        (["query", "fastes"], 2, "Did you mean fastest"),
        (["query", "fastest", "modle=x"], 2, "Did you mean model"),
        (["query", "fastest", "num_gpus=eight"], 2, "whole number"),
        (["query", "scaling", "mode=stronk"], 2, "strong"),
        (["query", "fastest"], 0, "empty"),
    ],
)
def test_exit_statuses(cli, arguments, status, message):
    result = cli(*arguments)
    assert (result.exit_code, message in result.stderr, result.stdout) == (status, True, ""), result.stderr


@pytest.mark.slow
def test_status(load, cli):
    load([run(), run(tokens_per_second=""), run(num_gpus=16, tokens_per_second=""), run(num_gpus=0)])
    facts = json.loads(cli("status", "--format", "json").stdout)
    assert [facts[name] for name in ("runs", "ran", "failed", "impossible", "rejects")] == [3, 1, 1, 1, 1]


@pytest.mark.slow
def test_show_sql_is_the_query_that_runs(load, cli):
    load([run(model="it's")])
    sql = cli("query", "fastest", "model=it's", "--show-sql").stdout
    assert cli("sql", sql, "--format", "csv").stdout == cli("query", "fastest", "--format", "csv").stdout


def test_completion_offers_questions_and_their_parameters():
    def offered(*words):
        completions = ShellComplete(commands, {}, "tunehouse", "").get_completions(
            list(words[:-1]), words[-1]
        )
        return [each.value for each in completions]

    assert offered("ing") == ["ingest"]
    assert offered("query", "fas") == ["fastest"]
    assert offered("query", "fastest", "gpu") == ["gpu_model="]


@pytest.mark.slow
def test_the_folder_comes_from_the_environment_or_is_the_default(tmp_path, monkeypatch):
    file = write_rows(tmp_path / "a.csv", [run()])
    assert "\x1b" not in tunehouse("ingest", file, cwd=tmp_path).stderr
    monkeypatch.setenv("TUNEHOUSE_DIR", str(tmp_path / "other"))
    tunehouse("ingest", file, cwd=tmp_path)
    assert sorted(path.parent.name for path in tmp_path.glob("*/manifest.json")) == [
        "other",
        "tunehouse-data",
    ]


def test_the_questions_are_listed_by_job_and_marked_where_they_have_no_data(cli, load):
    load([run()])
    listed = cli("query").stdout
    assert listed.startswith("Start here:\n  run_list")
    assert "Your own" not in listed, "give each shipped question its job in warehouse/cli/listing.py"
    lines = {line.split()[0]: line for line in listed.splitlines() if line.startswith("  ")}
    assert ("no data" in lines["fastest"], "no data" in lines["recipe"]) == (False, True)
