import pytest

from warehouse.sqlfiles.definitions import definitions, stored_inputs
from warehouse.write.resolve.derived import needs

DERIVED = definitions("derived")


def made_from(name):
    inputs = stored_inputs(DERIVED[name]) if name in DERIVED else []
    return {*inputs, *(table for each in inputs for table in made_from(each))}


@pytest.mark.parametrize("name", DERIVED)
def test_a_table_needs_only_what_it_reads(name):
    """A misspelt name would keep the table empty for good."""
    assert {table for tables in needs(DERIVED[name]) for table in tables} <= made_from(name)
