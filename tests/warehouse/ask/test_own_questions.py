"""A user's folder of saved queries."""

import pytest

from tests.support import run, tunehouse, write_rows
from warehouse import TunehouseError, Warehouse

pytestmark = pytest.mark.slow

BIG = """\
-- Which runs are big?
-- param gpus INTEGER = 2: at least so many
SELECT num_gpus FROM runs WHERE num_gpus >= $gpus ORDER BY 1;
"""
BROKEN = {
    "syntax": "SELEC 1 FRM",
    "empty_file": "",
    "no_column": "SELECT number_gpus FROM runs",
    "undeclared": "SELECT $what",
    "bad_type": "-- param n WHOLE = 1: n\nSELECT $n",
    "count": "named like a function, which must go on working",
    "circle": "FROM circle()",
    "writer": "SELECT 1; COPY (SELECT 1) TO 'written.csv'",
}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A warehouse whose own folder has broken questions, and a second folder with sound ones."""
    root = tmp_path_factory.mktemp("own")
    warehouse = Warehouse(root / "warehouse", queries=root)
    (warehouse.path / "queries").mkdir(parents=True)
    for name, text in BROKEN.items():
        (warehouse.path / "queries" / f"{name}.sql").write_text(text)
    (root / "big.sql").write_text(BIG)
    (root / "How-Many.sql").write_text("-- How many?\nSELECT count(*) AS n FROM big(gpus := 4)")
    warehouse.ingest(write_rows(root / "runs.csv", [run(num_gpus=n) for n in (1, 2, 4)]))
    return warehouse


def test_in_python(own):
    assert own.query("big").rows() == [(2,), (4,)]
    assert own.sql("FROM big(gpus := 4)").rows() == [(4,)]
    assert own.query("How-Many").item() == own.sql('FROM "How-Many"()').item() == 1


def test_on_the_command_line(own, cli):
    where = ["--warehouse", own.path, "--queries", own.path.parent]
    assert "Which runs are big?" in cli("query", *where).stdout
    assert "at least so many" in cli("query", "big", "--help", *where).stdout
    assert cli("query", "big", "gpus=4", "--format", "csv", *where).stdout == "num_gpus\n4\n"


def test_in_the_shell_where_each_broken_file_is_named(own, tmp_path):
    where = ["--warehouse", own.path, "--queries", own.path.parent]
    result = tunehouse("shell", *where, "--", "-csv", "-c", "FROM big(gpus := 4)", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "num_gpus\n4\n")
    assert [name for name in BROKEN if f"{name}.sql" not in result.stderr] == []
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named(own, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for use in (lambda: own.query(name), lambda: own.sql(f"FROM {name}()")):
        with pytest.raises(TunehouseError, match=rf"{name}\.sql: "):
            use()
    assert list(tmp_path.iterdir()) == []
