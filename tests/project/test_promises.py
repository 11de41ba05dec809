"""What a release promises to later ones: its public names, and its stored warehouses."""

import inspect
import shutil
from pathlib import Path

import click
import pytest

from tests.support import ROOT, one
from warehouse import Warehouse
from warehouse.cli import COMMANDS
from warehouse.cli import cli as commands
from warehouse.cli.docs import column_types, pages
from warehouse.sqlfiles.questions import saved_queries

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
COUNTS = {
    "runs": 5,
    "recipes": 1,
    "jobs": 1,
    "prices": 1,
    "rejects": 1,
    "exclusions": 1,
    "steps": 4,
    "sources": 7,
}


def public_names():
    """Each command, method, view and question, with its flags, arguments, parameters or columns."""
    names = {}
    for name in COMMANDS:
        options = commands.get_command(click.Context(commands), name).params
        names[f"command {name}"] = [flag for each in options for flag in each.opts if flag.startswith("-")]
    for name, method in inspect.getmembers(Warehouse, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            names[f"method {name}"] = list(inspect.signature(method).parameters)[1:]
    questions = saved_queries()
    for name, types in column_types().items():
        if name.startswith("answer"):
            names[f"parameters {name.split()[1]}"] = list(questions[name.split()[1]].parameters)
        names[name] = list(types)
    return names


def flat(names):
    return {(thing, member) for thing, members in names.items() for member in ["", *members]}


def test_no_public_name_is_gone_and_each_is_listed():
    lines = (HERE / "public_names.txt").read_text().splitlines()
    listed = flat({thing: members.split() for thing, _, members in (line.partition(":") for line in lines)})
    present = flat(public_names())
    assert sorted(listed - present) == [], "users' programs depend on these"
    assert sorted(present - listed) == [], "add these to public_names.txt"


def test_the_reference_is_current():
    stale = [name for name, text in pages().items() if (ROOT / "docs" / name).read_text() != text]
    assert stale == [], "run: make docs"


def test_a_warehouse_of_format_1_opens_whole_and_can_be_written(tmp_path):
    warehouse = Warehouse(shutil.copytree(HERE / "format_1" / "warehouse", tmp_path / "w"))
    counts = "SELECT " + ", ".join(f"(SELECT count(*) FROM {view})" for view in COUNTS)
    assert one(warehouse, counts) == tuple(COUNTS.values())
    assert warehouse.check().is_sound
    assert warehouse.query("fastest", model="synthetic-7b")["tokens_per_second"].to_list() == [1800.5]

    # Every row gets the key that it got then, so none is new.
    again = warehouse.ingest(HERE / "format_1" / "sources")
    assert (again.added, again.rows_duplicate > 0) == ({}, True)
    warehouse.remove("/synthetic")
    assert one(warehouse, "SELECT count(*) FROM runs") == COUNTS["runs"]


FORMAT_2_RUNS = [
    ("0f845753b82e4c5e", 1000, False),
    ("39e7a158d414cc89", 160, True),
    ("5eade20d4f531833", 4000, False),
    ("6cb923f395c10298", None, True),
    ("9fb63632a6b53c09", 1000, False),
    ("d492303cff898af4", 2000, False),
    ("e3ce4088e8fd61a6", 160, False),
]


@pytest.mark.parametrize("has_its_files", [False, True])
def test_a_warehouse_of_format_2_keeps_its_ids_and_exclusions(tmp_path, has_its_files):
    warehouse = Warehouse(shutil.copytree(HERE / "format_2" / "warehouse", tmp_path / "w"))
    runs = "SELECT run_id, round(tokens_per_second), is_excluded FROM run_metrics ORDER BY 1"
    assert warehouse.sql(runs).rows() == FORMAT_2_RUNS
    if has_its_files:
        result = warehouse.ingest(shutil.copytree(HERE / "format_2" / "sources", tmp_path / "synthetic"))
    else:
        # The upgrade changes this row's model and commit, and its file is gone. It is the same row all the same.
        header = "model,gpu,num_gpus,batch_size,commit,note_id,tokens_per_second,dtype"
        (tmp_path / "again.csv").write_text(f"{header}\nACME-7B,H100,4,32,0f9e8d7,7,4000,bf16\n")
        result = warehouse.ingest(tmp_path / "again.csv")
    assert (result.added, warehouse.snapshot().format) == ({}, 3)
    assert warehouse.sql(runs).rows() == FORMAT_2_RUNS
    described = "SELECT DISTINCT model, git_commit, seq_len, step_seconds = 5 FROM runs ORDER BY ALL"
    assert warehouse.sql(described).rows() == [
        ("acme-7b", "0f9e8d7", None, None),
        ("tiny", None, 64, False),
        ("tiny", None, 128, True),
    ]
    assert warehouse.check().is_sound


if __name__ == "__main__":
    print("\n".join(f"{thing}: {' '.join(members)}".rstrip() for thing, members in public_names().items()))
