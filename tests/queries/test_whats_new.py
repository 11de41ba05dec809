from datetime import UTC, timedelta, timezone

import pytest

from tests.support import one, run


@pytest.mark.slow
@pytest.mark.parametrize("hours", [0, 2, -8, 5.5, -3.5])
def test_a_time_is_read_with_its_offset(warehouse, load, hours):
    load([run()])
    ingested = one(warehouse, "SELECT ingested_at FROM sources").replace(tzinfo=UTC)
    local = ingested.astimezone(timezone(timedelta(hours=hours)))
    times = [(local + timedelta(seconds=shift)).isoformat() for shift in (-1, 1)]
    assert [warehouse.query("whats_new", since=time).height for time in times] == [1, 0]
