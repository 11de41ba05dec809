"""NVIDIA's GPUs, through NVML. Any call may fail: one that a card does not support, or all if it is lost."""

from collections.abc import Callable
from typing import Any

import pynvml

from warehouse.record.facts.gpus.card import Card

_MIB = 1 << 20


def _asked(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except pynvml.NVMLError:
        return None


def _mib(size: int | None) -> float | None:
    return None if size is None else size / _MIB


class Nvidia:
    seconds = 0.5
    visibility: tuple[str, ...] = ("CUDA_VISIBLE_DEVICES",)

    def __init__(self) -> None:
        """Raises NVMLError without a working driver."""
        pynvml.nvmlInit()
        driver, cuda = (
            _asked(pynvml.nvmlSystemGetDriverVersion),
            _asked(pynvml.nvmlSystemGetCudaDriverVersion),
        )
        versions = {"driver": driver, "cuda_driver": cuda and f"{cuda // 1000}.{cuda % 1000 // 10}"}
        self.versions = {name: version for name, version in versions.items() if version}
        # The count includes GPUs that this user may not open.
        handles = (_asked(pynvml.nvmlDeviceGetHandleByIndex, i) for i in range(pynvml.nvmlDeviceGetCount()))
        self._devices = [
            (handle, _asked(pynvml.nvmlDeviceGetUUID, handle) or str(index), _model(handle))
            for index, handle in enumerate(handle for handle in handles if handle is not None)
        ]

    def cards(self) -> list[Card]:
        return [_card(index, *device) for index, device in enumerate(self._devices)]


def _model(handle: object) -> str | None:
    name, mig = _asked(pynvml.nvmlDeviceGetName, handle), _asked(pynvml.nvmlDeviceGetMigMode, handle)
    # A slice has neither the speed nor the memory of the whole card.
    return f"MIG slice of {name}" if name and mig and mig[0] else name


def _card(index: int, handle: object, uuid: str, model: str | None) -> Card:
    # The first version of this call counts the driver's own memory as used, which nvidia-smi does not.
    memory = _asked(pynvml.nvmlDeviceGetMemoryInfo, handle, pynvml.nvmlMemory_v2)
    memory = memory or _asked(pynvml.nvmlDeviceGetMemoryInfo, handle)
    milliwatts = _asked(pynvml.nvmlDeviceGetPowerUsage, handle)
    use = _asked(pynvml.nvmlDeviceGetUtilizationRates, handle)
    processes = _asked(pynvml.nvmlDeviceGetComputeRunningProcesses, handle) or []
    return Card(
        index,
        uuid,
        model,
        used_mib=_mib(memory and memory.used),
        total_mib=_mib(memory and memory.total),
        watts=None if milliwatts is None else milliwatts / 1000,
        busy_pct=use and use.gpu,
        processes={process.pid: _mib(process.usedGpuMemory) for process in processes},
    )
