"""A GPU that a job's script names, under whatever trainer."""

import re

from ingest.readers.training.trainer import Facts, Mark, Trainer
from ingest.vocabulary.names import canonical

_BRANDS = ("NVIDIA ", "Tesla ", "AMD Instinct ")
# The driver's whole name for a card: in the table of `nvidia-smi`, or as a script prints it after a label.
_GPU = re.compile(
    r"""(?:\| +\d{1,2} +|(?i:gpu|device|cuda)[\w ()]{0,20}[:=] *['"]?)"""
    r"""((?:NVIDIA|Tesla|AMD Instinct)(?: [\w-]{1,20}){1,6}?)"""
    r"""(?: +O(?:n|ff) |  | with |\. | \(| -|[,;'"]|\.?\s*$)"""
)


def _read_line(text: str) -> Mark | None:
    """A name that the table has cut short is none.

    >>> _read_line("|   0  Tesla T4     Off |").facts, _read_line("|   0  NVIDIA A100-SXM...  On |")
    ({'_gpu Tesla T4': True}, None)
    """
    match = _GPU.search(text)
    return Mark(None, {f"_gpu {match[1]}": True}) if match and re.search(r"\d", match[1]) else None


def _settle(facts: Facts) -> Facts:
    """On a host with several kinds of card, nothing says which was used."""
    names = {canonical("gpu_model", name[5:]) for name in facts if name.startswith("_gpu ")}
    return facts | {"named_gpu": names.pop()} if len(names) == 1 else facts


TRAINER = Trainer(
    name="gpu names",
    is_library=True,
    is_framework=False,
    literals=_BRANDS,
    evidence="|".join(_BRANDS),
    read_line=_read_line,
    settle=_settle,
)
