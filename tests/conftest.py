import os
from itertools import count

import pytest
from click.testing import CliRunner
from hypothesis import settings

from tests.support import SWEEP_MAP, shared, write_rows
from warehouse import Warehouse
from warehouse.cli import cli as commands
from warehouse.engine import shell_file

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A reader's unforeseen failure is a traceback in tests, where users get a message.
os.environ["TUNEHOUSE_DEBUG"] = "1"
# No client of a bucket may look for a metadata service.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
for name in ("TUNEHOUSE_DIR", "TUNEHOUSE_QUERIES"):
    os.environ.pop(name, None)


def pytest_make_parametrize_id(val, argname):
    """Bytes stay out of test ids: gzip and zip hold the time, and all workers must collect the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session", autouse=True)
def write_shell_file():
    """Writing tunehouse.duckdb is most of a small ingest's time, so only tests that run a process get one."""
    with pytest.MonkeyPatch.context() as patch:
        real = shell_file.write
        patch.setattr(shell_file, "write", lambda snapshot: None)
        yield real


@pytest.fixture
def warehouse(tmp_path):
    """An empty warehouse."""
    return Warehouse(tmp_path / "warehouse")


@pytest.fixture
def load(warehouse, tmp_path):
    """Ingest a list of dicts, a text or bytes into `warehouse`, as a new file unless it is named."""
    numbers = count(1)

    def load(content, name=None, **options):
        path = tmp_path / (name or f"file{next(numbers)}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            write_rows(path, content)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return warehouse.ingest(path, **options)

    return load


@pytest.fixture
def cli(warehouse):
    """Run a command on `warehouse`, in this process."""

    def cli(*arguments, input=None):
        arguments = ["--warehouse", str(warehouse.path), *map(str, arguments)]
        return CliRunner().invoke(commands, arguments, input=input, catch_exceptions=False)

    return cli


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """A warehouse of the shipped examples. Only read it."""
    warehouse = Warehouse(tmp_path_factory.mktemp("examples"))
    warehouse.ingest(examples=True)
    return warehouse


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    """A warehouse of IBM Research's 929 runs. Only read it."""
    warehouse = Warehouse(tmp_path_factory.mktemp("sweep"))
    warehouse.ingest(shared("public/finetuning/sweep_929_runs.csv"), map=SWEEP_MAP)
    return warehouse
