"""The versions of the training libraries, from the Python that the command uses."""

import json
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress

from warehouse.record.process.asking import output_of
from warehouse.record.process.tree import MARKER

_LIBRARIES = (
    "torch transformers trl peft accelerate deepspeed bitsandbytes flash-attn liger-kernel unsloth axolotl "
    "llamafactory ms-swift torchtune torchtitan torchao megatron-core nemo-toolkit transformer-engine "
    "lightning litgpt nanotron triton xformers vllm verl jax jaxlib flax maxtext nvidia-nccl-cu12 nvidia-nccl-cu13"
)
# It imports none of them, and nothing from the current folder. Python 3.8 can run it.
_PROBE = """
import sys
del sys.path[0]
import json, importlib.metadata as metadata
found = {}
for name in sys.argv[1:]:
    try:
        found[name.replace("-", "_")] = metadata.version(name)
    except metadata.PackageNotFoundError:
        pass
print(json.dumps(found))
"""


def python_of(program: str, environment: Mapping[str, str]) -> str | None:
    """The Python that a program is, or that its first line names. No link is followed: it decides the venv."""
    path = shutil.which(program, path=environment.get("PATH"))
    if path is None or _is_python(path):
        return path
    with suppress(OSError), open(path, "rb") as file:
        line = os.fsdecode(file.readline(500))
        for word in filter(_is_python, line[2:].split() if line.startswith("#!") else ()):
            return shutil.which(word, path=environment.get("PATH"))
    return None


def _is_python(path: str) -> bool:
    return re.fullmatch(r"python[\d.]*t?", os.path.basename(path)) is not None


def versions_in(python: str | None, environment: Mapping[str, str]) -> dict[str, str]:
    plain = {name: value for name, value in environment.items() if name not in ("PYTHONSAFEPATH", MARKER)}
    with suppress(ValueError):
        if python and (printed := output_of(python, "-c", _PROBE, *_LIBRARIES.split(), env=plain)):
            return {name: text for name, text in json.loads(printed.splitlines()[-1]).items() if text}
    return {}
