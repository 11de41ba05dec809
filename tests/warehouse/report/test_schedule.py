import ast
import os
import shutil
import subprocess

import pytest
import yaml

from tests.support import run, write_rows
from warehouse import Warehouse

# A space, and what the shell, cron, systemd, YAML and Jinja each give a meaning.
AWKWARD = 'Jo\'s 100% "lab" #1: {{x}} é'


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The current folder, with results of which one is bad, and a spec."""
    home = tmp_path / AWKWARD
    (home / "results").mkdir(parents=True)
    write_rows(home / "results" / "a.csv", [run(), run(num_gpus="eight")])
    (home / "spec.toml").write_text('[[section]]\nquery = "fastest"\n[[alert]]\nuse = "rejected_rows"')
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def schedule(cli, home):
    def schedule(*arguments):
        result = cli(
            "schedule", *arguments, "--source", "results", "--spec", "spec.toml", "--warehouse", "data"
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    return schedule


def run_like_cron(entry):
    command = entry.splitlines()[-1].split(" ", 5)[5]
    assert "%" not in command.replace("\\%", "")
    return subprocess.run(["/bin/sh", "-c", command.replace("\\%", "%")], env={}, cwd="/", check=False)


@pytest.mark.slow
def test_the_cron_command_runs_in_an_empty_environment_past_rejected_rows(schedule, home, server):
    (home / "env").write_text(f"TUNEHOUSE_WEBHOOK_URL='{os.environ['TUNEHOUSE_WEBHOOK_URL']}'\n")
    entry = schedule("cron", "--at", "5:07", "--env-file", "env", "--log", "log")
    assert entry.splitlines()[-1].startswith("7 5 * * * ")
    assert "SECRET" not in entry
    assert sorted(os.listdir(home)) == ["env", "results", "spec.toml"]
    assert run_like_cron(entry).returncode == 3
    assert "| m | full | H100-SXM |" in (home / "report" / "report.md").read_text()
    assert "Alert: Rejected rows (1)" in (home / "log").read_text()
    assert len(server.posts) == 1


@pytest.mark.slow
def test_a_failed_ingest_still_gets_a_report_but_damage_gets_none(schedule, home):
    warehouse = Warehouse(home / "data")
    warehouse.ingest(write_rows(home / "results" / "a.csv", [run()]))
    entry = schedule()
    shutil.rmtree(home / "results")
    assert run_like_cron(entry).returncode == 1
    shutil.rmtree(home / "report")
    (warehouse.path / warehouse.snapshot().parts("runs")[0].path).write_bytes(b"damaged")
    assert run_like_cron(entry).returncode == 1
    assert not (home / "report").exists()


def test_scrontab_has_crons_command_without_its_escapes(schedule):
    *_, option, entry = schedule("scrontab").splitlines()
    assert option.startswith("#SCRON --")
    assert entry == schedule("cron").splitlines()[-1].replace("\\%", "%")


def linter(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the PATH")


def test_systemd_reads_the_units_and_the_command(schedule, tmp_path):
    units = []
    for text in schedule("systemd").split("# ~/.config/systemd/user/")[1:]:
        name, body = text.split("\n", 1)
        units.append(tmp_path / name)
        units[-1].write_text(body)
    command = [linter("systemd-analyze"), "verify", "--man=no", *units]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "tunehouse" in done.stderr) == (0, False), done.stderr
    assert "100%% " in units[0].read_text()
    assert "ingested=$$?" in units[0].read_text()


def test_actionlint_accepts_the_workflows(schedule, cli):
    gate = cli(
        "schedule",
        "pull-request",
        "--benchmark",
        "python train.py --name 'a b'",
        "--warehouse",
        "s3://perf/data",
    )
    assert "AWS_REGION: ${{ secrets.AWS_REGION }}" in gate.stdout
    for workflow in (schedule("github"), gate.stdout):
        done = subprocess.run(
            [linter("actionlint"), "-"], input=workflow, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout


def test_a_pull_requests_names_reach_its_commands_only_as_variables(cli, home):
    text = cli(
        "schedule", "pull-request", "--benchmark", "python 'my train.py'", "--branch", "re: lease"
    ).stdout
    workflow = yaml.safe_load(text)
    measure, gate = (step["run"] for step in workflow["jobs"]["gate"]["steps"][1:])
    assert """--set "git_branch=$BRANCH" -- python 'my train.py' """ in measure
    assert """--baseline 'git_branch=re: lease' --candidate "git_commit=$COMMIT" """ in gate
    assert "${{" not in measure + gate


def test_the_dag_holds_the_paths_as_they_are(schedule, home):
    assignments = (node for node in ast.parse(schedule("airflow")).body if isinstance(node, ast.Assign))
    values = {node.targets[0].id: ast.literal_eval(node.value) for node in assignments}
    assert values["INGEST"] == ["ingest", str(home / "results")]
    assert values["REPORT"] == ["report", str(home / "spec.toml"), "--out", str(home / "report")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "say what to ingest"),
        (["--source", "-"], "no standard input"),
        (["--source", "a\nb"], "cannot be given"),
        (["github", "--source", "${{ x }}"], "cannot be given"),
        (["--source", "x" * 200] * 5, "longer than"),
        (["--source", "results", "--at", "25:00"], "--at"),
        (["--source", "results", "--spec", "none.toml"], "the spec cannot be read"),
        (["--source", "results", "--out", "results"], "do not belong to a report"),
        (["pull-request"], "Give one command"),
        (["pull-request", "--benchmark", "make && ./train"], "Give one command"),
        (["pull-request", "--benchmark", "train ${{ x }}"], "cannot be given"),
        (["airflow", "--source", "results", "--log", "log"], "keeps its own logs"),
    ],
)
def test_what_would_fail_in_the_night_is_refused_now(cli, home, arguments, message):
    result = cli("schedule", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
