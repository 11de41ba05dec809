"""Postgres itself gives the answers that `dialect_cases` expects. psql finds the server by the PG* variables."""

import json
import subprocess

import pytest

from tests.sql.dialect_cases import FAILS, queries


@pytest.mark.parametrize(("sql", "expected"), queries("postgres"))
def test_postgres_agrees(sql, expected):
    command = ["psql", "-XAtc", f"SELECT to_json(q) FROM ({sql}) AS q (answer)"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == (expected is FAILS), result.stderr
    if expected is not FAILS:
        assert json.loads(result.stdout)["answer"] == pytest.approx(expected)
