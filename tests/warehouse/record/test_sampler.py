"""Which GPUs are a run's, and what is read of them."""

import json
import os

import pynvml
import pytest

from tests.warehouse.record.nvml import Gpu, Nvml
from warehouse.record.facts.gpus import sampler as sampling
from warehouse.record.facts.gpus.card import Card
from warehouse.record.facts.gpus.sampler import Sampler, is_visible, open_driver

# Above any process id of Linux, as those of the host are to a container.
OURS, HOST_PID = 5_000_001, 5_000_002
NEIGHBOUR = os.getpid()


@pytest.fixture
def gpus():
    return [Gpu(f"GPU-{letter * 8}") for letter in "abcd"]


@pytest.fixture
def start(monkeypatch, gpus):
    def start():
        Nvml(monkeypatch, gpus)
        driver = open_driver(pytest.fail)
        return Sampler(driver, driver.cards(), lambda pid: pid == OURS)

    monkeypatch.setattr(sampling, "_RELEASE_SECONDS", 0.01)
    return start


def rows(sampler, environment=None, **options):
    return [
        line.split(", ")[1:] for line in sampler.sample([environment or {}], **options).decode().splitlines()
    ]


def test_only_the_gpus_of_the_runs_processes_are_sampled(start, gpus):
    sampler = start()
    assert rows(sampler) == []
    gpus[1].processes, gpus[1].watts, gpus[1].busy_pct = {OURS: 40_960}, 612.345, 97
    gpus[2].processes = {NEIGHBOUR: 70_000}
    gpus[3].processes = {HOST_PID: 70_000}
    assert rows(sampler) == [
        ["GPU-bbbbbbbb", "NVIDIA H100 80GB HBM3", "612.35", "40960.00", "81559.00", "97.00"]
    ]
    gpus[1].processes = {OURS: 1000}
    rows(sampler)
    assert [(key, tie.peak_mib, tie.is_shared) for key, tie in sampler.ties.items()] == [
        ("GPU-bbbbbbbb", 40_960, False)
    ]


def test_a_neighbours_memory_is_left_out_and_noted(start, gpus):
    gpus[0].processes = {NEIGHBOUR: 30_000}
    sampler = start()
    gpus[0].processes[OURS] = 10_000
    assert rows(sampler)[0][3] == "10000.00"
    assert sampler.ties["GPU-aaaaaaaa"].is_shared


def test_a_neighbour_that_starts_later_is_not_the_run(start, gpus):
    sampler = start()
    gpus[0].processes = {NEIGHBOUR: 30_000}
    assert rows(sampler) == []
    assert len(rows(sampler, is_in_engine=True)) == 1


def test_in_a_container_the_visible_gpus_whose_memory_rose_and_fell_are_the_runs(start, gpus):
    gpus[1].unlisted_mib = 20_000
    sampler = start()
    gpus[0].processes, gpus[2].unlisted_mib, gpus[3].unlisted_mib = {HOST_PID: 9000}, 9000, 9000
    found = rows(sampler, {"CUDA_VISIBLE_DEVICES": "0,1,GPU-ccc"})
    assert [(row[0], row[3]) for row in found] == [("GPU-aaaaaaaa", "9000.00"), ("GPU-cccccccc", "9000.00")]
    gpus[0].processes = {}
    sampler.release()
    assert list(sampler.ties) == ["GPU-aaaaaaaa"]


def test_memory_that_the_driver_does_not_give_for_a_process_is_the_cards(start, gpus):
    sampler = start()
    gpus[0].processes, gpus[0].unlisted_mib = {OURS: None}, 7000
    assert rows(sampler)[0][3] == "7000.00"


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        ({"PowerUsage": pynvml.NVML_ERROR_NOT_SUPPORTED}, ["[N/A]", "2048.00", "81559.00", "0.00"]),
        ({"Utilization": pynvml.NVML_ERROR_NOT_SUPPORTED}, ["70.00", "2048.00", "81559.00", "[N/A]"]),
        ({"MemoryInfo_v2": pynvml.NVML_ERROR_FUNCTION_NOT_FOUND}, ["70.00", "2048.00", "81559.00", "0.00"]),
        ({"MemoryInfo": pynvml.NVML_ERROR_NO_PERMISSION}, ["70.00", "2048.00", "[N/A]", "0.00"]),
        ({"": pynvml.NVML_ERROR_GPU_IS_LOST}, ["[N/A]"] * 4),
    ],
)
def test_what_the_driver_refuses_is_unknown(start, gpus, errors, expected):
    sampler = start()
    gpus[0].processes = {OURS: 2048}
    rows(sampler)
    gpus[0].errors = errors
    assert rows(sampler)[0][2:] == expected


def test_a_gpu_that_may_not_be_opened_has_no_index(start, gpus):
    gpus[0].errors = {"Handle": pynvml.NVML_ERROR_NO_PERMISSION}
    sampler = start()
    gpus[1].unlisted_mib = gpus[2].unlisted_mib = 9000
    assert [row[0] for row in rows(sampler, {"CUDA_VISIBLE_DEVICES": "0"})] == ["GPU-bbbbbbbb"]


def test_a_slice_is_not_the_whole_card(start, gpus):
    gpus[0].is_mig = True
    sampler = start()
    gpus[0].processes = {OURS: 2048}
    assert rows(sampler)[0][1] == "MIG slice of NVIDIA H100 80GB HBM3"


@pytest.mark.parametrize(
    ("code", "told"),
    [
        (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, []),
        (
            pynvml.NVML_ERROR_DRIVER_NOT_LOADED,
            ["No GPU is recorded, since NVIDIA's driver says: Driver Not Loaded."],
        ),
    ],
)
def test_without_a_driver(monkeypatch, code, told):
    Nvml(monkeypatch, [], init_error=code)
    monkeypatch.setenv("PATH", "")
    notes = []
    assert (open_driver(notes.append), notes) == (None, told)


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        (None, True),
        ("", False),
        ("0, 2", True),
        ("0,-1,2", False),
        ("NoDevFiles", False),
        ("GPU-12", True),
        ("12", False),
    ],
)
def test_visibility(listed, expected):
    assert is_visible(Card(2, "GPU-1234", None, None, None, None, None, {}), listed) is expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "wrap", [lambda gpus: gpus, lambda gpus: {"gpu_data": gpus}], ids=["rocm 6", "rocm 7"]
)
def test_amd(monkeypatch, tmp_path, wrap):
    def amount(value, unit):
        return {"value": value, "unit": unit}

    def process(size):
        return [{"process_info": {"pid": OURS, "memory_usage": {"vram_mem": amount(size, "B")}}}]

    static = {"asic": {"market_name": "AMD Instinct MI300X"}, "driver": {"version": "6.10.5"}}
    memory = {"used_vram": amount(51_483, "MB"), "total_vram": amount(196_592, "MB")}
    metric = {"usage": "N/A", "power": {"socket_power": amount(701, "W")}, "mem_usage": memory}
    answers = {
        "static": [static] * 3,
        "metric": [metric] * 3,
        "process": [
            {"process_list": each}
            for each in ([{"process_info": "No running processes detected"}], process(50 << 30), process(0))
        ],
    }
    for name, gpus in answers.items():
        text = json.dumps(wrap([{"gpu": index, **gpu} for index, gpu in enumerate(gpus)]), indent=4)
        (tmp_path / name).write_text(
            f"WARNING: User is missing the following required groups: render\n{text}"
        )
    (tmp_path / "amd-smi").write_text(f'#!/bin/sh\ncat "{tmp_path}/$1"\n')
    (tmp_path / "amd-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    Nvml(monkeypatch, [], init_error=pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)
    driver = open_driver(pytest.fail)
    (row,) = rows(Sampler(driver, [], lambda pid: pid == OURS))
    assert row[1:] == ["AMD Instinct MI300X", "701.00", "51200.00", "196592.00", "[N/A]"]
    assert (row[0][-2:], driver.versions) == ("-1", {"driver": "6.10.5"})
