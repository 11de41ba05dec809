"""A model's size and shape, counted from the keys of its Hugging Face `config.json`.

Only known architectures are counted: the same keys mean other matrices in a state-space or an encoder model.
Biases, which are under 0.1% of any of these, are left out.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ingest.errors import SourceError


@dataclass(frozen=True)
class _Family:
    # 3 where a gate multiplies the up projection.
    mlp_matrices: int = 3
    # What `tie_word_embeddings` is where the file leaves it out.
    is_tied: bool = False
    learns_positions: bool = False
    norms: int = 2
    # Of this many layers one sees the whole sequence, where the file has a window and lists no layer types.
    full_attention_every: int | None = None
    # Keys whose default in Transformers is a fixed number, not the one that follows from the width and heads.
    needs: tuple[str, ...] = ()


_GROUPED = ("num_key_value_heads",)
_SIZED = (*_GROUPED, "head_dim")
_FAMILIES = {
    **dict.fromkeys(["llama", "granite", "granitemoe", "granitemoehybrid", "phi3", "olmo2"], _Family()),
    **dict.fromkeys(
        ["deepseek_v2", "deepseek_v3", "kimi_k2", "internlm2", "baichuan", "stablelm"], _Family()
    ),
    **dict.fromkeys(["llama4_text", "mistral", "mixtral"], _Family(needs=_GROUPED)),
    **dict.fromkeys(["qwen2", "qwen2_moe", "qwen3_moe"], _Family(needs=_GROUPED)),
    **dict.fromkeys(
        ["gpt2", "gpt_neo", "gpt_bigcode", "mpt"], _Family(2, is_tied=True, learns_positions=True)
    ),
    **dict.fromkeys(["nemotron", "gpt_neox"], _Family(mlp_matrices=2)),
    "phi": _Family(mlp_matrices=2, norms=1),
    "starcoder2": _Family(mlp_matrices=2, is_tied=True, needs=_GROUPED),
    "smollm3": _Family(is_tied=True, needs=_GROUPED),
    "qwen3": _Family(needs=_SIZED),
    "gpt_oss": _Family(full_attention_every=2, needs=_SIZED),
    "gemma": _Family(is_tied=True, needs=_SIZED),
    "gemma2": _Family(is_tied=True, norms=4, full_attention_every=2, needs=_SIZED),
    "gemma3_text": _Family(is_tied=True, norms=4, full_attention_every=6, needs=_SIZED),
}
WIDTH_KEYS = ("hidden_size", "n_embd", "d_model")
_LAYER_KEYS = ("num_hidden_layers", "n_layer", "n_layers", "num_layers")
_HEAD_KEYS = ("num_attention_heads", "n_head", "n_heads", "num_heads")
_EXPERT_KEYS = ("num_local_experts", "num_experts", "n_routed_experts")
_STATED = {
    "num_layers": _LAYER_KEYS,
    "num_heads": _HEAD_KEYS,
    "hidden_size": WIDTH_KEYS,
    "vocab_size": ("vocab_size",),
}
_WHOLE = re.compile(r"[0-9]{1,7}(\.0+)?")


class _Config:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    def get(self, *keys: str, default: int = 0) -> int:
        """The first of the keys that has a value other than 0."""
        for key in keys:
            value = self.values.get(key)
            if value is None:
                continue
            if not _WHOLE.fullmatch(str(value)):
                raise SourceError(f'"{key}" is {str(value)[:40]}, not a whole number of up to seven digits.')
            if float(value):
                return int(float(value))
        return default

    def need(self, *keys: str) -> int:
        if not (value := self.get(*keys)):
            raise SourceError(f'it lacks "{keys[0]}". Add the key, or give the model as a row of a table.')
        return value

    def inner(self, part: str, key: str) -> Any:
        return value.get(key) if isinstance(value := self.values.get(part), dict) else None

    def listed(self, key: str) -> list[Any] | None:
        return value if isinstance(value := self.values.get(key), list) else None


def _family(config: _Config) -> _Family | None:
    # An MPT config can choose other kinds of attention and MLP.
    kinds = config.inner("attn_config", "attn_type"), config.inner("ffn_config", "ffn_type")
    is_plain = all(kind in (None, "multihead_attention", "mptmlp") for kind in kinds)
    return _FAMILIES.get(str(config.values.get("model_type"))) if is_plain else None


def shape_of(values: Mapping[str, Any]) -> dict[str, int]:
    """The columns of `models` that a config gives. Of an unknown architecture, only what it states."""
    config = _Config(values)
    if not (family := _family(config)):
        stated = {name: config.get(*keys) for name, keys in _STATED.items()}
        return {name: value for name, value in stated.items() if value}
    for key in family.needs:
        config.need(key)
    width, layers, heads = config.need(*WIDTH_KEYS), config.need(*_LAYER_KEYS), config.need(*_HEAD_KEYS)
    attention, head_size, key_heads = _attention(config, width, heads)
    attending, state_space = _state_space(config, width, layers)
    mlp, active_mlp, routers, mlp_sizes = _mlps(config, family, width, layers)
    output = config.need("vocab_size") * width
    # Looked up or applied element by element, and the routers, which published FLOP counts leave out too.
    others = (family.norms * layers + 1) * width + routers
    is_tied = bool(values.get("tie_word_embeddings", family.is_tied))
    others += 0 if is_tied else output
    if family.learns_positions and not config.inner("attn_config", "alibi"):
        others += config.get("n_positions", "max_seq_len", "max_position_embeddings") * width
    matmul = attending * attention + state_space + active_mlp + output
    if matmul + mlp + others >= 2**62:
        raise SourceError("its sizes multiply to more parameters than any model has. Check the file.")
    return {
        "parameters": matmul - active_mlp + mlp + others,
        "active_parameters": matmul + others,
        "active_matmul_parameters": matmul,
        "num_layers": layers,
        "num_heads": heads,
        "head_size": head_size,
        **_windows(config, family, layers),
        "hidden_size": width,
        "vocab_size": output // width,
        "num_kv_heads": key_heads,
        **mlp_sizes,
        "has_tied_embeddings": is_tied,
        **({"num_attention_layers": attending} if state_space else {}),
    }


def _attention(config: _Config, width: int, heads: int) -> tuple[int, int, int]:
    """The weights of one layer's projections, the size of a head, and the key-value heads."""
    if latent := config.get("kv_lora_rank"):
        plain, rotary, value = (config.need(f"{part}_head_dim") for part in ("qk_nope", "qk_rope", "v"))
        rank, query = config.get("q_lora_rank"), heads * (plain + rotary)
        weights = rank * (width + query) if rank else width * query
        weights += width * (latent + rotary) + latent * heads * (plain + value) + heads * value * width
        # Scores cost by the keys' size and their sum by the values', so the mean gives the right FLOPs.
        return weights, (plain + rotary + value) // 2, heads
    size = config.get("head_dim", default=max(1, width // heads))
    is_multi_query = config.values.get("multi_query", config.values["model_type"] == "gpt_bigcode")
    key_heads = 1 if is_multi_query else config.get("num_key_value_heads", default=heads)
    return 2 * width * size * (heads + key_heads), size, key_heads


def _state_space(config: _Config, width: int, layers: int) -> tuple[int, int]:
    """How many layers attend, and the weights of the projections of the Mamba-2 layers in the others' place."""
    if config.values["model_type"] != "granitemoehybrid":
        return layers, 0
    kinds = config.listed("layer_types")
    attending = sum("attention" in str(kind) and "linear" not in str(kind) for kind in kinds or ())
    attending = attending if kinds else config.need("num_attention_layers")
    if attending >= layers:
        return layers, 0
    inner = config.get("mamba_expand", default=2) * width
    states = 2 * config.get("mamba_n_groups", default=1) * config.need("mamba_d_state")
    return attending, (layers - attending) * width * (3 * inner + states + config.need("mamba_n_heads"))


def _mlps(config: _Config, family: _Family, width: int, layers: int) -> tuple[int, int, int, dict[str, int]]:
    """Over all layers: the MLPs' weights, those that one token uses, and the routers'. Then their columns."""
    per_unit = family.mlp_matrices * width
    if family.learns_positions:
        inner = config.get(
            "n_inner", "intermediate_size", default=config.get("expansion_ratio", default=4) * width
        )
    else:
        inner = config.need("intermediate_size_mlp", "intermediate_size", "moe_intermediate_size")
    experts = config.get(*_EXPERT_KEYS)
    if experts < 2:
        inner = config.get("shared_intermediate_size", default=inner)
        return layers * per_unit * inner, layers * per_unit * inner, 0, {"intermediate_size": inner}
    expert = config.need("moe_intermediate_size", "intermediate_size")
    shared_experts = config.get("n_shared_experts", default=int(config.values["model_type"] == "llama4_text"))
    shared = config.get(
        "shared_expert_intermediate_size", "shared_intermediate_size", default=shared_experts * expert
    )
    step = config.get("decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_freq", default=1)
    sparse = (layers - config.get("first_k_dense_replace")) // step - len(
        config.listed("mlp_only_layers") or ()
    )
    sparse = max(sparse, 0)
    always = (layers - sparse) * inner + sparse * shared
    chosen = config.need("num_experts_per_tok", "experts_per_token")
    return (
        per_unit * (always + sparse * experts * expert),
        per_unit * (always + sparse * chosen * expert),
        sparse * experts * width,
        {
            "intermediate_size": (always + sparse * chosen * expert) // layers,
            "num_experts": experts,
            "num_active_experts": chosen,
            "expert_intermediate_size": expert,
        },
    )


def _windows(config: _Config, family: _Family, layers: int) -> dict[str, int]:
    window = config.get("sliding_window")
    if kinds := config.listed("layer_types"):
        sliding = kinds.count("sliding_attention")
    elif every := config.get("sliding_window_pattern", default=family.full_attention_every or 0):
        sliding = layers - layers // every
    elif config.values["model_type"].startswith("qwen"):
        is_on = config.values.get("use_sliding_window")
        sliding = max(0, layers - config.get("max_window_layers")) if is_on else 0
    else:
        sliding = layers
    return {"sliding_window": window, "num_sliding_layers": sliding} if window and sliding else {}
