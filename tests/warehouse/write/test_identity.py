"""The same run is one row however it arrives, and nothing is lost when sources come and go."""

import pytest

from tests.support import EXAMPLES, one, run, write_rows
from warehouse import TunehouseError
from warehouse.store.draft import Draft


def rates(warehouse):
    return warehouse.sql("SELECT tokens_per_second FROM runs ORDER BY 1").to_series().to_list()


def runs(*rates):
    return [run(tokens_per_second=rate) for rate in rates]


def test_an_unchanged_file_is_not_read_again(load, warehouse, monkeypatch):
    load(runs(1), "a.csv")
    monkeypatch.setattr("warehouse.write.load.loading.load", None)
    assert len(load(runs(1), "a.csv").unchanged) == 1
    assert len(warehouse.history()) == 1


def test_a_change_that_keeps_the_size_is_seen(load, warehouse):
    load(runs(1), "a.csv")
    load(runs(2), "a.csv")
    assert rates(warehouse) == [1, 2]


def test_spellings_order_and_stamps_do_not_make_a_new_run(load):
    load([run(model="llama3.1-8b", optimizer="2.0", exported_at="Monday")])
    other = run(
        model="meta-llama/Llama-3.1-8B", gpu_model="h100", method="sft", optimizer="2", exported_at="Friday"
    )
    assert load([dict(reversed(other.items())) | {"dtype": ""}]).rows_duplicate == 1


def test_any_other_difference_keeps_both(load):
    changes = [
        {"tokens_per_second": 1000.001},
        {"measured_at": "2026-01-02"},
        {"gpu_power_avg_watts": 300},
        {"trial": 2},
        {"optimizer": "lion"},
        {"seq_len": 8, "batch_size": 1024},
    ]
    assert load([run(), *(run(**change) for change in changes)]).rows_loaded == 1 + len(changes)


@pytest.mark.slow
def test_an_overwritten_file_builds_history_until_replaced(load, warehouse):
    load(runs(1, 2, 3), "nightly.csv")
    result = load(runs(3, 4), "nightly.csv")
    assert "2 of its earlier rows" in "".join(result.note_lines())
    assert rates(warehouse) == [1, 2, 3, 4]
    result = load(runs(3, 4), "nightly.csv", replace=True)
    assert rates(warehouse) == [3, 4]
    assert list(result.summary_lines())[-2:] == ["Dropped 4 rows of earlier versions.", "Added 2 runs."]


@pytest.mark.slow
def test_a_copy_that_other_options_make_count_twice_is_pointed_out(load):
    def warnings(name, **options):
        return [note for note in load(runs(1, 2), name, **options).note_lines() if "count twice" in note]

    assert warnings("a.csv") == warnings("copy.csv") == warnings("no effect.csv", decimal=".") == []
    (warning,) = warnings("b.csv", set={"framework": "other"})
    assert "b.csv: The same content came from " in warning
    assert "a.csv with other options" in warning


def test_replacing_with_an_unreadable_file_loses_nothing(load, warehouse):
    load(runs(1), "a.csv")
    with pytest.raises(TunehouseError):
        load("", "a.csv", replace=True)
    assert rates(warehouse) == [1]


@pytest.mark.slow
def test_remove_keeps_what_another_source_holds(load, warehouse, tmp_path):
    load(runs(1, 2), "a.csv")
    load(runs(2, 3), "b.csv")
    removal = warehouse.remove(tmp_path / "a.csv")
    assert (removal.removed, removal.kept) == ({"runs": 1}, 1)
    assert warehouse.sql("SELECT tokens_per_second, source_line FROM runs ORDER BY 1").rows() == [
        (2, 2),
        (3, 3),
    ]
    assert one(warehouse, "SELECT rows_loaded, rows_duplicate FROM sources") == (2, 0)


@pytest.mark.slow
def test_a_remembered_folder_does_not_bring_a_removed_file_back(warehouse, tmp_path):
    (tmp_path / "in").mkdir()
    write_rows(tmp_path / "in/a.csv", runs(1))
    bad = write_rows(tmp_path / "in/b.csv", runs(2))
    warehouse.ingest(tmp_path / "in")
    warehouse.remove(bad)
    warehouse.ingest()
    assert rates(warehouse) == [1]
    warehouse.ingest(bad)
    assert rates(warehouse) == [1, 2]


@pytest.mark.parametrize("flag", ["--strict", "--dry-run"])
def test_these_store_nothing(cli, warehouse, tmp_path, flag):
    result = cli("ingest", write_rows(tmp_path / "a.csv", runs(1, "fast")), flag)
    assert result.exit_code == (1 if flag == "--strict" else 3)
    assert '"fast" is not a number' in result.stderr
    assert warehouse.history() == []
    assert not list(warehouse.path.glob("snapshots/*"))


@pytest.mark.slow
def test_the_examples_never_mix_with_a_users_rows(load, warehouse):
    warehouse.ingest(examples=True)
    with pytest.raises(TunehouseError):
        load("")
    assert not load("gpu_model,usd_per_gpu_hour\nh100,2\n").dropped_examples
    assert one(warehouse, "SELECT count(*) FROM recipes") == 41
    assert load((EXAMPLES / "scaling.csv").read_text()).dropped_examples
    assert one(warehouse, "SELECT count(*), (SELECT count(*) FROM sources) FROM runs") == (33, 2)
    assert warehouse.ingest().added == {}
    with pytest.raises(TunehouseError, match="never mix"):
        warehouse.ingest(examples=True)


def test_a_column_that_a_file_omits_is_read_as_null(load, warehouse, tmp_path):
    load(runs(1))
    rows = Draft(warehouse.snapshot(), tmp_path).read("runs", ["dtype", "model"])
    assert rows.rows() == [(None, "m")]


@pytest.mark.slow
def test_the_advice_for_a_damaged_old_manifest_works(load, warehouse):
    load(runs(1))
    load(runs(2))
    old = warehouse.path / "snapshots/000001/manifest.json"
    old.write_text("{")
    with pytest.raises(TunehouseError, match=r"000001/manifest\.json is damaged .* Delete it"):
        warehouse.history()
    old.unlink()
    assert ([each.number for each in warehouse.history()], rates(warehouse)) == ([2], [1, 2])
