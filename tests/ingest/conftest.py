from functools import partial

import pytest

from tests.ingest.normalise.reading import read_text


@pytest.fixture
def parse(tmp_path):
    """As `load`, but without a warehouse."""
    return partial(read_text, tmp_path)
