"""Compare some columns of a run with what is expected of it."""

import pytest


def assert_has(run, expected, rel=1e-3):
    near = {
        name: pytest.approx(value, rel) if type(value) in (int, float) else value
        for name, value in expected.items()
    }
    found = {name: run[name] for name in expected}
    assert found == near, found
