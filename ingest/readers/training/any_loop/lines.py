"""Find a log's steps: lines with a step's number, and the `name=value` lines right below one."""

from dataclasses import dataclass, field

import polars as pl

from ingest.files.document import Document
from ingest.readers.in_logs import COLOUR, lines_of
from ingest.readers.not_results import RECORDED
from ingest.readers.training.any_loop.figures import COUNTER, NUMBER, SPEEDS, Names, read_shape
from ingest.readers.training.any_loop.header import HINT, SOURCE_CODE
from ingest.readers.training.console.clock import read_stamps, stamp_in
from ingest.readers.training.trainer import TEXT

# In a syntax that both Python and Polars read.
MAY_BE_STEP = rf"""(?i)\b{COUNTER}['"]?[ :=(\[]{{0,12}}\d|\d/ *\d+(?: \[|\]| {COUNTER}| \w*loss)"""
_PAIR = (
    r"^(?:\[\w+\]:?|\d+:)?\s+[A-Za-z][\w/ ().@-]*(?:=|: ) *[-+]?(?:[\d.,]+(?:[eE][-+]?\d+)?|nan) ?[\w/%]*\s*$"
)
_PAIRS = r"^\s+[A-Za-z][\w/ ]*(?:=|: ) *\d[^,;|]*[,;|]"
# In a script that prints its own source.
_CODE = r"(?:^|\s)# [A-Za-z]|\w [=!<>]= \w"
_END = r"(?i)^\W*(?:total )?training (?:time|took|(?:finished|completed?|done) in):? +([\d.]+) ?s(?:ec\w*)?\b\W*$"
_MEMORY = r"^(?:\| )?Memory [uU]sed *: ([\d.]+) GB"
_LONGEST, _MOST_HEADER_LINES = 8000, 5000
_PLANS = {"shape": pl.String, "figure": pl.String, "place": pl.Int64, "factor": pl.Float64}
_SHAPES = {"shape": pl.String, "counter": pl.String, "shows_training": pl.Boolean}


@dataclass
class Lines:
    # `source_line`, `counter`, `shows_training`, `clock_seconds`, and a column for each figure.
    steps: pl.DataFrame = field(default_factory=pl.DataFrame)
    # The lines that may state a fact, by number.
    others: list[tuple[int, str]] = field(default_factory=list)
    # The lines that say how long training took: their number, the seconds, and the GB that a line below gives.
    ends: list[tuple[int, float, float | None]] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    quotes_source: bool = False


def find_lines(document: Document, names: Names) -> Lines:
    found, frames, blocks = Lines(), [], 0
    for lines, is_unended in lines_of(document):
        plain = TEXT.str.replace_all(COLOUR, "").str.head(_LONGEST)
        lines = (
            lines.with_columns(TEXT.str.split("\r"))
            .explode("text")
            .with_columns(stamp=stamp_in(TEXT), text=plain.str.replace(RECORDED, ""))
        )
        if is_unended and lines["text"].tail(1).str.contains(r"[\d.,]$").any():
            lines = lines.head(-1)
        is_pair = (TEXT.str.contains(_PAIR) & ~TEXT.str.contains(rf"(?i)^\W*{COUNTER}\W+\d+\s*$")) | (
            TEXT.str.contains(_PAIRS) & ~TEXT.str.contains(f"{MAY_BE_STEP}|(?i:epoch)")
        )
        lines = lines.with_columns(is_pair=is_pair, block=(~is_pair).cum_sum().cast(pl.Int64) + blocks)
        blocks += lines.height
        is_wanted = TEXT.str.contains(f"{MAY_BE_STEP}|epoch") & ~pl.col("is_pair") & ~TEXT.str.contains(_CODE)
        # The first lines may go on with the last block of those before.
        is_wanted = is_wanted.any().over("block") | pl.col("is_pair").cum_min()
        frames.append(_figures(lines.filter(is_wanted), names, found.labels))
        _note_others(
            lines.filter(~pl.col("block").is_in(frames[-1].drop_nulls("counter")["block"].implode())), found
        )
    rows = pl.concat(frames, how="diagonal") if frames else pl.DataFrame()
    if rows.height and "step" in rows.columns:
        block = pl.when(~pl.col("is_pair")).then("block").forward_fill()
        steps = rows.group_by(block, maintain_order=True).agg(
            pl.all().exclude("block").drop_nulls().first(), size=pl.len()
        )
        # A last block that is shorter than the one before it is still being written.
        if steps.height > 2 and rows["source_line"][-1] == lines["source_line"].max():
            steps = steps.head(-1) if steps["size"][-1] < steps["size"].tail(3).head(2).min() else steps
        epoch = pl.col("epoch").forward_fill() if "epoch" in steps.columns else pl.lit(None, pl.Float64)
        steps = _of_the_loop(steps.with_columns(epoch=epoch).drop_nulls("counter"))
        found.steps = steps.with_columns(read_stamps(steps["stamp"], None)["clock_seconds"])
    return found


def _figures(lines: pl.DataFrame, names: Names, labels: dict[str, str]) -> pl.DataFrame:
    text = TEXT.str.replace_all("#", " ", literal=True).str.replace(r"%\|[^|]*\|", "%||")
    lines = lines.with_columns(
        shape=text.str.replace_all(NUMBER, "#")
        .str.replace_all(r"\s+", " ")
        .str.strip_chars()
        .str.to_lowercase(),
        numbers=text.str.extract_all(NUMBER),
    )
    shapes = {text: read_shape(text, names) for text in lines["shape"].unique(maintain_order=True)}
    for shape in shapes.values():
        labels |= {name: label for name, label in shape.labels.items() if name not in labels}
    kinds = pl.DataFrame(
        [(text, shape.counter, shape.shows_training) for text, shape in shapes.items()], _SHAPES, orient="row"
    )
    lines = lines.join(kinds, "shape", maintain_order="left").with_row_index("row")
    plans = pl.DataFrame(
        [
            (text, name, *term)
            for text, shape in shapes.items()
            for name, terms in shape.figures.items()
            for term in terms
            if name
        ],
        _PLANS,
        orient="row",
    )
    number = pl.col("numbers").list.get("place", null_on_oob=True).str.replace_all(",", "", literal=True)
    values = (
        lines.select("row", "shape", "numbers", "is_pair")
        .join(plans, "shape")
        .filter(~(pl.col("is_pair") & pl.col("figure").is_in(["step", "total", "passes"])))
        .select("row", "figure", value=number.cast(pl.Float64, strict=False) * pl.col("factor"))
        .pivot(
            "figure",
            index="row",
            values="value",
            aggregate_function=pl.when(pl.len() > 0).then(pl.element().sum()),
        )
    )
    counter = pl.when(~pl.col("is_pair")).then("counter")
    kept = lines.select("row", "source_line", "stamp", "block", "is_pair", "shows_training", counter=counter)
    return kept.join(values, "row", how="left", maintain_order="left").drop("row")


def _note_others(lines: pl.DataFrame, found: Lines) -> None:
    hinted = lines.filter(TEXT.str.contains(HINT)).head(_MOST_HEADER_LINES - len(found.others))
    found.others += hinted.select("source_line", "text").rows()
    found.quotes_source |= bool(lines["text"].str.contains(SOURCE_CODE).any())
    figures = (TEXT.str.extract(pattern).cast(pl.Float64, strict=False) for pattern in (_END, _MEMORY))
    ends = lines.select("source_line", seconds=next(figures), memory=next(figures).shift(-1))
    found.ends += ends.drop_nulls("seconds").rows()


def _of_the_loop(steps: pl.DataFrame) -> pl.DataFrame:
    """Of all lines that count something, those of the kind that says most about the speed of training."""

    def has(*names: str) -> pl.Expr:
        return pl.any_horizontal(
            pl.lit(False), *(pl.col(name).is_not_null() for name in names if name in steps.columns)
        )

    is_bar = pl.col("counter") == "bar"
    shows_training = pl.col("shows_training") | has("loss", "mfu", "some_mfu")
    steps = steps.with_columns(
        shows_training=shows_training.any().over("counter"),
        worth=pl.when(has(*SPEEDS))
        .then(5)
        .when(~is_bar & has("stamp") & has("loss"))
        .then(4)
        .when(is_bar & shows_training)
        .then(3)
        .when(~is_bar & has("stamp"))
        .then(2)
        .when(is_bar)
        .then(1),
    ).drop_nulls("worth")
    if not steps.height:
        return steps
    kind = ["counter", "worth"]
    best = steps.group_by(kind).agg(pl.col("shows_training").first(), size=pl.len())
    best = best.sort(pl.col("size") > 1, "shows_training", "worth", "size", "counter").tail(1)
    steps = steps.join(best.select(kind), kind, how="semi", maintain_order="left")
    if best["worth"][0] == 1:
        # Plain bars count evaluations too.
        steps = steps.filter(pl.col("total") == pl.col("total").get(pl.col("bar_seconds").arg_max()))
    return steps
