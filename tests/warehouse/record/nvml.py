"""A stand-in for libnvidia-ml, below the real `pynvml`. It follows the reference of NVML's C functions: their
return codes, their units, and the two calls that a list of processes takes."""

import ctypes
from dataclasses import dataclass, field

import pynvml

MIB = 1 << 20
RESERVED_MIB = 500


@dataclass
class Gpu:
    uuid: str
    name: str = "NVIDIA H100 80GB HBM3"
    total_mib: int = 81_559
    watts: float = 70
    busy_pct: int = 0
    # Memory by process. None is what Windows and WSL give.
    processes: dict = field(default_factory=dict)
    # Memory of processes that the driver does not list.
    unlisted_mib: int = 0
    is_mig: bool = False
    # The error that a function returns, by the start of its name; "" is for all.
    errors: dict = field(default_factory=dict)

    @property
    def used_mib(self):
        return self.unlisted_mib + sum(size or 0 for size in self.processes.values())


class Nvml:
    def __init__(self, monkeypatch, gpus, init_error=0):
        self.gpus, self.init_error, self.is_initialised = gpus, init_error, False
        # Called before each reading of a GPU's memory.
        self.update = lambda: None
        monkeypatch.setattr(pynvml, "_LoadNvmlLibrary", lambda: None)
        monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer", self._function)

    def _function(self, name):
        def call(*arguments):
            if name == "nvmlInitWithFlags":
                self.is_initialised = not self.init_error
                return self.init_error
            if not self.is_initialised:
                return pynvml.NVML_ERROR_UNINITIALIZED
            short = (
                name.removeprefix("nvml").removeprefix("Device").removeprefix("System").removeprefix("Get")
            )
            values = [getattr(each, "_obj", each) for each in arguments]
            if name.startswith("nvmlDevice") and not short.startswith("Count"):
                is_index = short.startswith("Handle")
                place = values[0].value if is_index else ctypes.cast(values[0], ctypes.c_void_p).value - 1
                gpu = self.gpus[place]
                if code := next((code for start, code in gpu.errors.items() if short.startswith(start)), 0):
                    return code
                values[0] = place if is_index else gpu
            return getattr(self, short)(*values) or pynvml.NVML_SUCCESS

        return call

    def DriverVersion(self, text, size):
        text.value = b"570.86.15"

    def CudaDriverVersion(self, number):
        number.value = 12080

    def Count_v2(self, count):
        count.value = len(self.gpus)

    def HandleByIndex_v2(self, index, handle):
        ctypes.c_void_p.from_buffer(handle).value = index + 1

    def UUID(self, gpu, text, size):
        text.value = gpu.uuid.encode()

    def Name(self, gpu, text, size):
        text.value = gpu.name.encode()

    def MigMode(self, gpu, current, pending):
        current.value = pending.value = gpu.is_mig

    def MemoryInfo(self, gpu, memory):
        memory.total, memory.used = gpu.total_mib * MIB, (gpu.used_mib + RESERVED_MIB) * MIB

    def MemoryInfo_v2(self, gpu, memory):
        self.update()
        memory.total, memory.used, memory.reserved = (
            gpu.total_mib * MIB,
            gpu.used_mib * MIB,
            RESERVED_MIB * MIB,
        )

    def PowerUsage(self, gpu, milliwatts):
        milliwatts.value = round(gpu.watts * 1000)

    def UtilizationRates(self, gpu, rates):
        rates.gpu = gpu.busy_pct

    def ComputeRunningProcesses_v3(self, gpu, count, infos):
        room, count.value = count.value, len(gpu.processes)
        if room < len(gpu.processes):
            return pynvml.NVML_ERROR_INSUFFICIENT_SIZE
        for info, (pid, size) in zip(infos or [], gpu.processes.items(), strict=False):
            info.pid, info.usedGpuMemory = pid, 2**64 - 1 if size is None else size * MIB
        return None
