"""TPU slice names, which give both the kind of chip and how many there are."""

import re

# A generation's canonical name, and how many of the units that a slice's name counts are on one chip:
# some count TensorCores, others chips.
_GENERATIONS = {
    "v2": ("TPU-v2", 2),
    "v3": ("TPU-v3", 2),
    "v4": ("TPU-v4", 2),
    "v5p": ("TPU-v5p", 2),
    "v5e": ("TPU-v5e", 1),
    "v5litepod": ("TPU-v5e", 1),
    "v6e": ("TPU-v6e", 1),
    "trillium": ("TPU-v6e", 1),
    "7x": ("TPU-7x", 2),
    "v7x": ("TPU-7x", 2),
}
_COUNT = r"[1-9]\d{0,5}"
_SLICE = re.compile(
    rf"(?:(?P<before>{_COUNT}) ?[x×*] ?)?(?:(?:cloud )?tpu[ _-]?)?(?P<generation>{'|'.join(_GENERATIONS)})"
    rf"[-_](?P<size>{_COUNT})(?: [x×*] ?(?P<after>{_COUNT}))?"
)


def _parse(text: str) -> tuple[str, int, int] | None:
    """The canonical TPU, the chips in one slice, and the slices."""
    match = _SLICE.fullmatch(text.strip().lower())
    if match is None or (match["before"] and match["after"]):
        return None
    name, per_chip = _GENERATIONS[match["generation"]]
    chips, odd = divmod(int(match["size"]), per_chip)
    return None if odd else (name, chips, int(match["before"] or match["after"] or 1))


def parse_slice(text: str) -> tuple[str, int] | None:
    """The canonical TPU and the chips in the whole job: `v5p-128` has 64, `2x v5e-256` has 512.

    >>> parse_slice("v5p-128")
    ('TPU-v5p', 64)
    """
    found = _parse(text)
    return (found[0], found[1] * found[2]) if found else None


def chips_per_slice(text: str) -> int | None:
    found = _parse(text)
    return found[1] if found else None


def two_device_tpu(name: str) -> str | None:
    """The canonical name of a TPU whose chip is two devices to JAX; None for any other accelerator.

    These have two cores and no Megacore mode to join them: see `jax.experimental.pallas.tpu.ChipVersion`.
    """
    match = re.fullmatch(r"(?:tpu[ _-]?)?(v2|v3|v?7x)", name.lower())
    return _GENERATIONS[match[1]][0] if match else None
