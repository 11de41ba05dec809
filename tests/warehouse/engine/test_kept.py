import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import one, run
from warehouse.engine import kept
from warehouse.engine.session import Session

pytestmark = pytest.mark.slow

RATES = "SELECT sum(tokens_per_second) FROM configs"


@pytest.fixture
def cache(warehouse, load):
    load([run(tokens_per_second=1000), run(tokens_per_second=500, batch_size=4)])
    return warehouse.path / kept.FOLDER


def test_the_second_question_reads_no_stored_file(warehouse, cache):
    assert one(warehouse, RATES) == 1500
    for path in warehouse.path.glob("snapshots/*/*.parquet"):
        path.unlink()
    assert one(warehouse, RATES) == 1500


def test_kept_views_have_the_rows_and_types_of_computed_ones(examples):
    for view in ("run_metrics ORDER BY run_id", "configs ORDER BY config_id"):
        with Session(examples.snapshot()) as session:
            assert examples.sql(f"FROM {view}").equals(session.select(f"FROM {view}").pl())


def test_a_write_a_rollback_and_an_earlier_snapshot_each_have_their_own_rows(warehouse, load, cache):
    assert one(warehouse, RATES) == 1500
    load([run(tokens_per_second=7, batch_size=2)])
    assert one(warehouse, RATES) == 1507
    assert one(type(warehouse)(warehouse.path, as_of=1), RATES) == 1500
    warehouse.rollback()
    assert one(warehouse, RATES) == 1500
    assert len(list(cache.iterdir())) <= 2


def test_another_day_has_other_rows(warehouse, cache, monkeypatch):
    today = kept.folder_for(warehouse.snapshot())
    monkeypatch.setattr(kept.time, "strftime", lambda form: "2999-01-01")
    assert kept.folder_for(warehouse.snapshot()) != today


def test_the_cache_may_be_deleted_under_a_reader(warehouse, cache):
    with warehouse.session() as session:
        session.prepare(RATES)
        shutil.rmtree(cache)
        assert session.select(RATES).fetchall() == [(1500,)]


@pytest.mark.parametrize("size", [0, 100])
def test_a_cut_file_is_made_again(warehouse, cache, size):
    one(warehouse, RATES)
    for path in cache.glob("*/*"):
        path.write_bytes(path.read_bytes()[:size])
    assert one(warehouse, RATES) == 1500


def test_a_reader_that_cannot_write_needs_no_cache(warehouse, cache):
    # No permission stops root, but a file in the folder's place does.
    cache.write_text("")
    assert one(warehouse, RATES) == 1500


def test_parallel_readers_agree(warehouse, cache):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: one(warehouse, RATES), range(4))) == {1500}
    assert sorted(path.name for path in cache.glob("*/*")) == ["configs.parquet", "run_metrics.parquet"]
