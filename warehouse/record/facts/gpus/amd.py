"""AMD's GPUs, through the JSON of `amd-smi`. It prints "N/A" for any value or section that it lacks."""

import json
import re
import socket
from typing import Any

from warehouse.record.facts.gpus.card import Card
from warehouse.record.process.asking import output_of

# Its megabytes are binary.
_FACTORS = {"B": 2**-20, "KB": 2**-10, "MB": 1, "GB": 2**10, "W": 1, "%": 1}


def _asked(*arguments: str) -> dict[int, Any]:
    """The answer for each GPU, by its index."""
    text = (output_of("amd-smi", *arguments, "--json", timeout=20, check=False) or b"").decode(
        errors="replace"
    )
    try:
        # A warning may stand before the JSON.
        answer = json.loads(re.sub(r"(?ms)\A.*?^(?=[\[{])", "", text))
    except ValueError:
        return {}
    gpus = answer.get("gpu_data", [answer]) if isinstance(answer, dict) else answer
    return {gpu["gpu"]: gpu for gpu in gpus if isinstance(gpu, dict) and "gpu" in gpu}


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return None if value == "N/A" else value


def _amount(value: Any, *keys: str) -> float | None:
    amount, factor = _at(value, *keys, "value"), _FACTORS.get(_at(value, *keys, "unit"))
    return amount * factor if isinstance(amount, int | float) and factor else None


class Amd:
    # Each sample starts the tool twice.
    seconds = 5.0
    visibility: tuple[str, ...] = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")

    def __init__(self) -> None:
        self._static = _asked("static", "--asic", "--driver")
        version = _at(next(iter(self._static.values()), None), "driver", "version")
        self.versions = {"driver": str(version)} if version else {}

    def cards(self) -> list[Card]:
        if not self._static:
            return []
        metrics, processes = _asked("metric", "--usage", "--power", "--mem-usage"), _asked("process")
        return [
            Card(
                index,
                f"{socket.gethostname()}-{index}",
                _at(static, "asic", "market_name"),
                used_mib=_amount(metrics.get(index), "mem_usage", "used_vram"),
                total_mib=_amount(metrics.get(index), "mem_usage", "total_vram"),
                watts=_amount(metrics.get(index), "power", "socket_power"),
                busy_pct=_amount(metrics.get(index), "usage", "gfx_activity"),
                # A process is listed for every GPU that it can see, with no memory on those that it does not use.
                processes={
                    pid: memory
                    for entry in _at(processes.get(index), "process_list") or []
                    if (pid := _at(entry, "process_info", "pid"))
                    and (memory := _amount(entry, "process_info", "memory_usage", "vram_mem"))
                },
            )
            for index, static in self._static.items()
        ]
