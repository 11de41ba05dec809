"""Reading `training_args.bin` imports and runs nothing."""

import enum
import os
import pickle
import sys
from collections import OrderedDict

import pytest

from ingest.readers.run_folder.hugging_face import inert_pickle
from tests.ingest.readers.run_folder.folders import archive, arguments, write

pytestmark = pytest.mark.slow


class Optimizer(enum.Enum):
    ADAM = "adamw_torch"


class Calls:
    def __init__(self, function, *values):
        self.call = function, values

    def __reduce__(self):
        return self.call


def test_nothing_that_the_pickle_names_is_imported_or_run(warehouse, tmp_path, monkeypatch):
    (tmp_path / "tripwire.py").write_text(
        f"open({str(tmp_path / 'imported')!r}, 'w').close()\ndef go(): pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    values = {
        "per_device_train_batch_size": 3,
        "a": Calls(os.mkdir, str(tmp_path / "ran")),
        "b": Calls(os.getpid),
    }
    data = pickle.dumps(values, 2).replace(f"c{os.getpid.__module__}\ngetpid\n".encode(), b"ctripwire\ngo\n")
    warehouse.ingest(write(tmp_path, {"out/training_args.bin": archive(data)}) / "out")
    assert warehouse.sql("SELECT micro_batch_size FROM runs").item() == 3
    assert not {"tripwire", "torch", "trl"} & sys.modules.keys()
    assert not {"imported", "ran"} & set(os.listdir(tmp_path))
    # Python's own reader trips both wires.
    pickle.loads(data)
    del sys.modules["tripwire"]
    assert {"imported", "ran"} <= set(os.listdir(tmp_path))


@pytest.mark.parametrize("protocol", [2, 4])
def test_objects_become_plain_values(protocol):
    circle = []
    circle.append(circle)
    data = pickle.dumps(
        {"optim": Optimizer.ADAM, "map": OrderedDict(a=1), "set": {"q"}, "circle": circle}, protocol
    )
    values = inert_pickle.load(data)[1]
    assert (values["optim"], values["map"], values["set"]) == ("adamw_torch", {"a": 1}, ["q"])


def test_a_damaged_file_gets_a_message(warehouse, tmp_path):
    damaged = [
        arguments("x")[:200],
        archive(b"\x80\x02}r\xff\xff\xff\x7f."),
        archive(b"\x80\x02]."),
        archive(b"\x80\x02R."),
    ]
    files = {f"{number}/training_args.bin": content for number, content in enumerate(damaged)}
    result = warehouse.ingest(write(tmp_path / "in", files | {"good/training_args.bin": arguments("good")}))
    assert ["cut or damaged" in why for why in result.failed.values()] == [True] * 4
