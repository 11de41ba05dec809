"""The dtype of a run whose trainer states a base type and, apart from it, how its matrix products are quantized."""

import re

# The first that fits a scheme's name counts. They cover MaxText's `quantization`, Transformer Engine's recipes as
# Megatron and NeMo name them, and torchao's.
_SCHEMES = (
    ("nvfp4", "nvfp4"),
    ("mxfp4", "mxfp4"),
    ("fp4", "fp4"),
    ("mx_?fp8|fp8_mx", "mxfp8"),
    ("fp8_(ds|delayed)", "fp8-ds"),
    ("fp8_(cs|current|tensorwise)", "fp8-cs"),
    ("fp8_(blockwise|subchannel)", "fp8-sc"),
    ("fp8|float8", "fp8"),
    ("int8", "int8"),
    ("int4", "int4"),
)


def quantized_dtype(scheme: str) -> str | None:
    """None if the scheme is off. One that is not known keeps its name, so that it never passes for the base type."""
    name = scheme.strip().lower().removeprefix("quantizationtype.")
    if name in ("", "none", "null", "false"):
        return None
    return next((dtype for pattern, dtype in _SCHEMES if re.search(pattern, name)), name)
