"""Read a page's tables as sheets of published runs, and say what the page leaves open."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ingest.errors import UNCLEAR_TABLES, NotMeasuredError, SourceError, UnrecognisedError
from ingest.files.document import Document
from ingest.normalise.cells.numbers import DECIMALS
from ingest.normalise.cells.parsing import clean_text
from ingest.normalise.layout.columns import ColumnPlan, plan_columns
from ingest.normalise.layout.not_measured import ANSWER, is_answer
from ingest.normalise.layout.wide import VARIANT
from ingest.normalise.rows.private import without_lines
from ingest.normalise.rows.set_values import given_columns, split_given
from ingest.options import Options
from ingest.readers.tables.markdown.cells import is_size, split_runs, tidied
from ingest.readers.tables.markdown.headers import Headers
from ingest.readers.tables.markdown.layouts import Record, records, without_notes
from ingest.readers.tables.markdown.page import RULE, PipeTable, commented_rows, pipe_tables
from ingest.readers.tables.markdown.surroundings import facts_near, stated_fact
from ingest.readers.tables.unit_row import with_units
from ingest.records import LINE, RAW, Batch, Note, Piece, Reader, Sheet, cells_of, reject, rejects
from ingest.schema.runs import RESULTS
from ingest.vocabulary.labels import Label, facts_below, read_caption, read_label

_SECTION = "section"
_FOOTNOTES = "table notes"
# The normaliser asks for the model, the GPU, their number and the length.
_OFTEN_IN_PROSE = ("method", "dtype")
_UNCLOSED = "line {}: a comment is never closed, so the rows below it were not read. End it with -->."
_UNCLEAR = "nothing says that the table at line {} is about training. If it is, ingest the page by its name."
_TRAINING = re.compile(r"(?i)train|tun(e|ing)|\b(sft|q?lora|mfu|gbs|step)\b")
_INFERENCE = re.compile(r"(?i)\b(inference|serving|prefill|decoding|ttft|tpot|generation speed)\b")
# In the corner of a table that has its quantities down the first column.
_EVALUATION = re.compile(r"(?i)(eval(uation)?|validation|predict(ion)?|test(?= ))( (metrics?|results|set))?")
_MOST_EQUAL = 50
_DEFAULTS = {"is_published": "true"}


@dataclass
class _Table:
    source: PipeTable
    records: list[Record]
    rejected: list[dict[str, object]] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for record in self.records for name in record.cells))

    def rejects(self, rows: list[dict[str, object]]) -> Batch:
        return Batch("rejects", without_lines(rejects(rows).rows, [*self.source.header.cells, *self.names]))


def _recognise(document: Document) -> bool:
    is_named = document.is_text and re.search(r"\.(mdx?|markdown)(\.\w+)?$", document.name.lower())
    return bool(is_named or ("-" in document.head and "|" in document.head and RULE.search(document.head)))


def _read(document: Document) -> Iterator[Piece]:
    options, text = document.options, document.text().replace("\r", "\n")
    headers = Headers(options.map)
    found: list[tuple[_Table, ColumnPlan]] = []
    refused: list[tuple[_Table, SourceError]] = []
    passed_over, served, unclear = [], [], []
    page = pipe_tables(text)
    tables = [source for source in page if not source.is_item]
    # One that holds a result is a run, and its facts are that run's alone.
    describing = [source for source in page if _only_describes(source, headers)]
    own = [source for source in tables if not is_answer(source.header.cells)]
    if tables and not own:
        raise NotMeasuredError(*ANSWER)
    for source in own:
        if _is_inference(source) or _is_evaluation(source, headers):
            served.append(str(source.header.line))
            continue
        table = _as_records(source, describing, headers, options)
        try:
            plan = _plan(table, headers, options)
        except SourceError as error:
            refused.append((table, error))
            continue
        is_read = plan and not source.is_in_code
        if plan and is_read and not document.source.named and _may_be_inference(source, plan, document.name):
            unclear.append(str(source.header.line))
        elif plan and is_read:
            found.append((table, plan))
        elif source.rows and not any(source is other for other in describing):
            passed_over.append(str(source.header.line))
    has_html = re.search(r"<table\b", text, re.IGNORECASE) is not None
    comments = dict(commented_rows(text))
    unclosed = [_UNCLOSED.format(line) for line, is_closed in comments.items() if not is_closed]
    if not found and unclosed:
        raise SourceError(unclosed[0])
    if not found and refused:
        raise UnrecognisedError(f"line {refused[0][0].source.header.line}: {refused[0][1]}", UNCLEAR_TABLES)
    if not found and unclear:
        raise UnrecognisedError(_UNCLEAR.format(", ".join(unclear)), UNCLEAR_TABLES)
    if not found:
        html = " (tables in HTML are not read)" if has_html else ""
        inference = f" (that of line {served[0]} is about inference or evaluation)" if served else ""
        raise UnrecognisedError(f"the page has no table of results{html or inference}.")
    for table in _summaries([table for table, plan in found if plan.table == "runs"], headers):
        found = [pair for pair in found if pair[0] is not table]
        yield Note(f"Skipped the table at line {table.source.header.line}, which repeats results of another.")
    _keep_sections_apart([table for table, plan in found if plan.table == "runs"], headers)
    decimal = None if options.decimal else _decimal_mark([table for table, _ in found], headers)
    for table, plan in found:
        for piece in _pieces(table, plan, headers, options):
            yield replace(piece, decimal=decimal) if isinstance(piece, Sheet) else piece
    for table, why in refused:
        reason = " ".join(str(why).splitlines())
        if document.source.named:
            yield table.rejects([reject(row.line, reason, row.raw) for row in table.source.rows])
        else:
            yield Note(f"Skipped the table at line {table.source.header.line}: {reason}")
    if passed_over:
        lines = ", ".join(dict.fromkeys(passed_over))
        yield Note(
            f"Skipped the tables that have no known column of results, or stand in a code block: line {lines}. "
            "To name such a column, give for example --map HEADER=tokens_per_second_per_gpu"
        )
    if unclear:
        yield Note(f"Skipped a part: {_UNCLEAR.format(', '.join(unclear))}")
    if served:
        yield Note(
            f"Skipped the tables about inference or evaluation: line {', '.join(dict.fromkeys(served))}."
        )
    if closed := [str(line) for line, is_closed in comments.items() if is_closed]:
        yield Note(f"Skipped the rows that stand in a comment: line {', '.join(closed)}.")
    yield from (Note(cause, is_problem=True) for cause in unclosed)
    if has_html:
        yield Note("Skipped the tables in HTML. Only pipe tables are read.")


def _only_describes(table: PipeTable, headers: Headers) -> bool:
    pairs = [row.cells for row in table.rows if len(row.cells) == 2]
    states_facts = any(stated_fact(*pair) for pair in pairs)
    return states_facts and not any(headers.target(name) in RESULTS for name, _ in pairs)


def _summaries(tables: list[_Table], headers: Headers) -> Iterator[_Table]:
    """The tables whose every result stands in a larger one too, as in a table of winners."""

    def by_column(record: Record) -> dict[str, str]:
        cells = ((headers.target(name), cell) for name, cell in record.cells.items() if clean_text(cell))
        return {
            column: figure[0].replace(",", "") if (figure := re.match(r"[\d,.]+", cell)) else cell
            for column, cell in cells
            if column not in ("settings", "extra")
        }

    def results(run: dict[str, str]) -> list[tuple[str, str]]:
        return [(column, run[column]) for column in RESULTS if column in run]

    runs = [list(filter(results, map(by_column, table.records))) for table in tables]
    holders = defaultdict(list)
    for own in runs:
        for run in own:
            for result in results(run):
                holders[result].append((len(own), run))
    for table, own in zip(tables, runs, strict=True):
        if (
            own
            and all(
                any(
                    size > len(own)
                    and all(other.get(column, cell) == cell for column, cell in run.items())
                    # Few digits may be equal by chance.
                    and (
                        len(results(run)[0][1].strip("0.")) >= 4
                        or (run.items() <= other.items() and "model" in run)
                    )
                    for size, other in holders[results(run)[0]][:_MOST_EQUAL]
                )
                for run in own
            )
        ):
            yield table


def _may_be_inference(table: PipeTable, plan: ColumnPlan, name: str) -> bool:
    """Most tables of tokens per second in a repository are about generating them. Its title says nothing."""
    rows = (row.raw for row in (table.header, *table.rows))
    texts = (*rows, table.caption, *(table.headings[1:] or table.headings), name)
    is_in_prose = plan.table == "runs" and bool(table.headings)
    return is_in_prose and not (plan.shows_training or any(map(_TRAINING.search, texts)))


def _is_inference(table: PipeTable) -> bool:
    """By the nearest text that speaks of either: the table's header, its caption, then its headings."""
    for text in (" ".join(table.header.cells), table.caption, *reversed(table.headings)):
        if _TRAINING.search(text):
            return False
        if _INFERENCE.search(text):
            return True
    return False


def _is_evaluation(table: PipeTable, headers: Headers) -> bool:
    corner, *others = table.header.cells
    return bool(_EVALUATION.fullmatch(corner)) and not any(headers.target(name) in RESULTS for name in others)


def _decimal_mark(tables: list[_Table], headers: Headers) -> str | None:
    """A point, if no measurement of any table shows a comma, and one shows a point: a page has one author.

    Nobody publishes a token rate to three decimals, so a page whose only commas are in those has a point too.
    """
    cells = {
        (cell, headers.target(name).startswith("tokens_per_second"))
        for table in tables
        for record in table.records
        for name, cell in record.cells.items()
        if headers.is_measure(name) or headers.target(name) == "extra"
    }
    has_point, has_comma = (any(re.match(shows, cell) for cell, _ in cells) for shows in DECIMALS)
    marked = [(cell, is_rate) for cell, is_rate in cells if re.match(r"\d+[.,]\d", cell)]
    has_thousands = bool(marked) and all(is_rate and "." not in cell for cell, is_rate in marked)
    return "." if (has_point or has_thousands) and not has_comma else None


def _as_records(source: PipeTable, describing: list[PipeTable], headers: Headers, options: Options) -> _Table:
    if source.rows and (names := with_units(source.header.cells, source.rows[0].cells, options)):
        source = replace(source, header=replace(source.header, cells=names), rows=source.rows[1:])
    width = len(source.header.cells)
    whole, rejected = [], [reject(row.line, why, row.raw) for row, why in source.strays]
    for row in source.rows:
        if not "".join(row.cells) or row.cells == source.header.cells:
            continue
        if len(row.cells) < width or "".join(row.cells[width:]):
            reason = f"the row has {len(row.cells)} cells and the header {width}."
            rejected.append(reject(row.line, reason, row.raw))
        else:
            whole.append(row)
    source, whole = without_notes(source, whole)
    context = facts_below(
        [
            Label(facts_near(source, describing), False),
            *map(read_label, source.headings),
            read_caption(source.caption),
        ]
    )
    given_model = split_given("runs", options.set)[0].get("model")
    runs = [
        tidied(run, headers, given_model)
        for record in records(source, whole, headers)
        for run in split_runs(replace(record, facts=context | record.facts), headers)
    ]
    return _Table(source, runs, rejected)


def _plan(table: _Table, headers: Headers, options: Options) -> ColumnPlan | None:
    """Where the columns go; None for a table of something else."""
    names = table.names or list(dict.fromkeys(filter(None, table.source.header.cells)))
    options = Options(map=headers.as_map(names)).then(options)
    if any(headers.target(name) in RESULTS for name in names):
        return plan_columns(names, options, "runs", ["model"])
    try:
        plan = plan_columns(names, options, None, [*given_columns(options), *options.extract])
    except SourceError as error:
        # A README's other tables name models and GPUs too. Only one with a rate has results to lose.
        if "could be per job or per GPU" in str(error):
            raise
        return None
    figures = (record.cells.get(plan.headers[name], "") for record in table.records for name in plan.results)
    has_figures = any(cell[:1].isdigit() for cell in figures)
    is_support_matrix = plan.table == "runs" and "is_valid" not in plan.headers and not has_figures
    return None if is_support_matrix or plan.table in ("models", "accelerators") else plan


def _keep_sections_apart(tables: list[_Table], headers: Headers) -> None:
    """Where tables repeat a configuration, their headings must be what tells them apart: make those a setting."""
    holders = defaultdict(set)
    for position, table in enumerate(tables):
        described = [n for n in table.names if not headers.is_measure(n) and headers.target(n) != "extra"]
        for record in table.records:
            key = frozenset((name, record.cells[name]) for name in described if record.cells.get(name))
            holders[key].add(position)
    rivals = [
        tables[place] for place in sorted({at for held in holders.values() if len(held) > 1 for at in held})
    ]
    titles = [
        " / ".join(title for title in table.source.headings if not read_label(title).is_understood)
        for table in rivals
    ]
    for table, title in zip(rivals, titles, strict=True):
        # Under the same headings, only the prose tells them apart.
        shares_headings = sum(rival.source.headings == table.source.headings for rival in rivals) > 1
        section = f"{title} (line {table.source.header.line})".strip() if shares_headings else title
        for record in table.records:
            record.cells[_SECTION] = section


def _pieces(table: _Table, plan: ColumnPlan, headers: Headers, options: Options) -> Iterator[Piece]:
    names = table.names
    is_runs = plan.table == "runs"
    outcomes = plan.outcomes
    rows: list[Mapping[str, object]] = []
    for record in table.records:
        if is_runs and not any(clean_text(record.cells.get(name, "")) for name in outcomes):
            table.rejected.append(reject(record.line, "the row gives no result.", record.raw))
        else:
            cells = {name: cell or None for name, cell in record.cells.items()}
            rows.append(cells | {LINE: record.line, RAW: record.raw, _FOOTNOTES: record.footnotes})
    yield table.rejects(table.rejected)
    if not rows:
        return
    names += [_FOOTNOTES] if any(record.footnotes for record in table.records) else []
    yield Sheet(
        cells_of(rows, names),
        plan.table,
        lenient=is_runs and "model" not in plan.headers,
        defaults=_DEFAULTS if is_runs else {},
        map=headers.as_map(names),
    )
    if is_runs:
        yield from map(Note, _open_points(table, plan, headers, options))


def _open_points(table: _Table, plan: ColumnPlan, headers: Headers, options: Options) -> Iterator[str]:
    given = split_given("runs", options.set)[0]
    if "is_published" not in given and "is_published" not in plan.headers:
        yield "Its results count as published. If they are your own: --set is_published=false"
    if unknown := [name for name in _OFTEN_IN_PROSE if name not in plan.headers and name not in given]:
        flags = " ".join(f"--set {name}=VALUE" for name in unknown)
        yield f"Only tables are read, and they do not give {' or '.join(unknown)}: {flags}"
    if any(is_size(record.cells.get(plan.headers.get("model", ""), "")) for record in table.records):
        yield "It names models by their size alone. To put a name before each size: --set model=NAME"
    for name in filter(headers.is_unclear_batch, table.names):
        columns = ("micro_batch_size", "batch_size", "global_batch_size")
        flags = " or ".join(f"--map {shlex.quote(f'{name}={column}')}" for column in columns)
        yield f'"{name}" could be per GPU or per job; to use it, give {flags}.'
    if any("in brackets" in record.cells.get(VARIANT, "") for record in table.records):
        yield f"A result in brackets is a second run, with the setting {VARIANT} where no cell names it."


READER = Reader("markdown", _recognise, _read)
