"""A model's shape from the columns of its runs, as in a sweep over networks that have no name on the Hub."""

import re
from collections.abc import Mapping

import polars as pl

from ingest.errors import SourceError
from ingest.normalise.cells.parsing import by_value
from ingest.normalise.cells.switches import switch
from ingest.normalise.layout.columns import ColumnPlan
from ingest.normalise.rows.cross_checks import Check, shipped
from ingest.vocabulary.config_keys import figure
from ingest.vocabulary.headers import meaning
from ingest.vocabulary.model_shape import shape_of
from ingest.vocabulary.names import canonical

# By our column: its key in a `config.json`.
_SIZES = {
    "num_layers": "num_hidden_layers",
    "hidden_size": "hidden_size",
    "num_heads": "num_attention_heads",
    "num_kv_heads": "num_key_value_heads",
    "head_size": "head_dim",
    "intermediate_size": "intermediate_size",
    "vocab_size": "vocab_size",
    "num_experts": "num_local_experts",
    "num_active_experts": "num_experts_per_tok",
    "expert_intermediate_size": "moe_intermediate_size",
}
_PARAMETERS = re.compile(r"((total|num|n|model)_)?param(eter)?s(_(?P<unit>[bm]))?")
_SUFFIXES = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "g": 1e9, "t": 1e12}
# Where fewer of a model's runs agree, the shape is what the sweep varies, and the name has none.
_MOST = 0.75


def shapes_in(rows: pl.DataFrame, cells: pl.DataFrame, plan: ColumnPlan) -> tuple[pl.DataFrame, list[Check]]:
    """Rows for `models`, of those that are not shipped, and the check of each run against its model."""
    others = plan.extra | plan.settings
    stated = {
        found.column: cells[header] for header in others.values() if (found := meaning("models", header))
    }
    sizes = [name for name in _SIZES if name in stated]
    if "model" not in rows.columns or {"num_layers", "hidden_size"}.isdisjoint(sizes):
        return pl.DataFrame(), []
    tied = stated.get("has_tied_embeddings")
    activation = next((cells[others[key]] for key in ("hidden_act", "activation") if key in others), None)
    runs = rows.select(
        "source_id",
        "source_line",
        *(by_value(stated[name], _count, pl.Int64).alias(name) for name in sizes),
        name=by_value(rows["model"], lambda name: canonical("model", name)),
        parameters=pl.min_horizontal(pl.lit(None, pl.Int64), *_parameters(cells, others)),
        has_tied_embeddings=pl.lit(None) if tied is None else by_value(tied, switch, pl.Boolean),
        is_gated=pl.lit(None)
        if activation is None
        else activation.cast(pl.String).str.contains("(?i)silu|glu"),
    )
    own = _usual(runs.filter(~pl.col("name").is_in(shipped("models", "parameters"))), sizes)
    usual = runs.join(own, ["source_id", "name"], how="left", suffix=" usual", maintain_order="left")
    differs = pl.any_horizontal(
        pl.col(name)
        != pl.col(f"{name} usual").fill_null(
            pl.col("name").replace_strict(shipped("models", name), default=None)
        )
        # Trainers pad the vocabulary, and name either width of a model with experts.
        for name in sizes
        if name not in ("vocab_size", "intermediate_size")
    )
    text = pl.format("its shape is not that of {}, by which FLOPs and memory are counted", "model")
    check = Check(pl.lit(usual.select(differs).to_series()), text, " Give it a name of its own.")
    return pl.DataFrame([_counted(model) for model in own.iter_rows(named=True)], infer_schema_length=None), [
        check
    ]


def _count(text: str, unit: str = "") -> int | None:
    """A count is whole, so only before a multiplier can a mark be a decimal one.

    >>> _count("2.048"), _count("1,5B"), _count("1.235", "b"), _count("7,242M"), _count("1.5")
    (2048, 1500000000, 1235000000, 7242000000, None)
    """
    match = re.fullmatch(r"(\d[\d.,]{0,18}) ?([kmbgt]?)", text.strip().lower())
    digits, factor = (match[1], _SUFFIXES[match[2] or unit]) if match else ("", 1)
    if factor == 1 and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", digits):
        digits = digits.replace(".", "")
    count = (figure(re.sub(r",(?=\d{3}\b)", "", digits).replace(",", ".")) or 0) * factor
    return round(count) if 0 < count < 2**50 and (factor > 1 or count % 1 == 0) else None


def _parameters(cells: pl.DataFrame, headers: Mapping[str, str]) -> list[pl.Expr]:
    """A small bare number counts millions or billions, and does not say which."""
    matches = {header: match for key, header in headers.items() if (match := _PARAMETERS.fullmatch(key))}
    counts = [
        by_value(cells[header], lambda text, unit=match["unit"] or "": _count(text, unit), pl.Int64)  # type: ignore[misc]
        for header, match in matches.items()
    ]
    return [pl.when(count > 10**5).then(count) for count in counts]


def _usual(runs: pl.DataFrame, sizes: list[str]) -> pl.DataFrame:
    """For each model of each source, the shape that most of its fullest rows give."""
    model, given = ["source_id", "name"], pl.sum_horizontal(pl.col(sizes).is_not_null())
    return (
        runs.filter(pl.col("name").is_not_null(), given > 1, given == given.max().over(model))
        .group_by(*model, *sizes, maintain_order=True)
        # Pipeline stages count tied weights twice, so the least count is the right one.
        .agg(pl.col("source_line", "parameters").min(), pl.first("has_tied_embeddings", "is_gated"), pl.len())
        .filter(pl.col("len") >= _MOST * pl.col("len").sum().over(model))
        .drop("len")
    )


def _counted(model: dict[str, object]) -> dict[str, object]:
    """The row with the counts that follow from it."""
    known = {name: value for name, value in model.items() if value is not None}
    is_gated, tied = known.pop("is_gated", None), known.get("has_tied_embeddings")
    known["source"] = "the columns of its runs"
    if is_gated and tied is not None:
        config = {key: known[name] for name, key in _SIZES.items() if name in known}
        try:
            return known | shape_of(config | {"model_type": "llama", "tie_word_embeddings": tied})
        except SourceError:
            pass
    width, heads, vocabulary, parameters = (
        value if isinstance(value := known.get(name), int) else 0
        for name in ("hidden_size", "num_heads", "vocab_size", "parameters")
    )
    if width and heads:
        known.setdefault("head_size", max(1, width // heads))
    if parameters > width * vocabulary > 0 and tied is not None and "num_experts" not in known:
        looked_up = 0 if tied else width * vocabulary
        known |= {"active_parameters": parameters, "active_matmul_parameters": parameters - looked_up}
    return known
