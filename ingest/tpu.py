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


def parse_slice(text: str) -> tuple[str, int] | None:
    """The canonical TPU and the chips in the whole job: `v5p-128` has 64, `2x v5e-256` has 512."""
    match = _SLICE.fullmatch(text.strip().lower())
    if match is None or (match["before"] and match["after"]):
        return None
    name, per_chip = _GENERATIONS[match["generation"]]
    chips, odd = divmod(int(match["size"]), per_chip)
    return None if odd else (name, chips * int(match["before"] or match["after"] or 1))
