"""Find a page's pipe tables, each with the headings above it.

A CommonMark parser pads a short row, cuts a long one and takes a table with a faulty rule for prose, all in
silence. So the blocks are found here, and only the text inside a cell goes to the parser.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from ingest.vocabulary.labels import read_label

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

RULE = re.compile(r"^(?=[^\n]*\|)[ \t>]*+\|?(?:[ \t]*+:?-++:?[ \t]*+\|?)++[ \t]*$", re.MULTILINE)
_ROW = re.compile(r"^(?:[ \t]|<!--)*\|.*\||-[ :]*\|[ :]*-", re.MULTILINE)
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})[ \t]*")
_CAPTION = re.compile(r"\s*(\*\*|__)([^*|]+)\1:?\s*")
# A paragraph that introduces the table right below it.
_LEAD = re.compile(r"\s*(?:(?:\*\*|__|\*?Table \w).*|[^|]{1,200}:[*_]*\s*)")
_ITEM = re.compile(r"[ \t>]*[-*+] +([^:|]{1,60}): ?([^|]{1,120})")
_NUMBERED = re.compile(r"[\s*_]*Table \w")
_FENCE = re.compile(r"[ \t]*(```+|~~~+)[^`]*")
_CODE_OR_UNSEEN = re.compile(
    r"(?P<code>^[ \t]*(?P<fence>```++|~~~++)[^`\n]*$.*?(?:^[ \t]*(?P=fence)|\Z))"
    r"|(?P<comment>^[ \t]*<!--.*?(?:-->|\Z))"
    r"|(?P<front_matter>\A---\n\w+:[^|]*?\n---$)",
    re.DOTALL | re.MULTILINE,
)
_FOOTNOTE = re.compile(r"\[\^([^\]\s]{1,80})\]")
_FOOTNOTE_TEXT = re.compile(r"^\[\^([^\]\s]{1,80})\]:[ \t]*(.*)", re.MULTILINE)
_NUMBER = re.compile(r"\d[\d.,]*+ ?\D{0,2}")
# A product and a power, which a renderer takes for emphasis and a footnote: 2*8*4 is not 284.
_TIMES = re.compile(r"(?<=\d)\*(?=\d)")
_POWER = re.compile(r"(?<![\w.,])(2|10)(?:<sup>(?=\d)|(?=[¹²³⁴⁵]))")
_MARKUP = re.compile(r"[*`\[<&~\\]|(?<!\w)_")
# A line in bold stands below every heading, and a row in bold below that.
_CAPTION_LEVEL = 7


@dataclass(frozen=True)
class Row:
    line: int
    raw: str
    cells: list[str]
    footnotes: str | None = None


@dataclass
class PipeTable:
    # From the page's title down.
    headings: list[str]
    header: Row
    is_in_code: bool
    caption: str = ""
    # An item of a list, `- name: value`, is kept as a table of one row.
    is_item: bool = False
    rows: list[Row] = field(default_factory=list)
    # Rows that look like its own and cannot be trusted, each with the cause.
    strays: list[tuple[Row, str]] = field(default_factory=list)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("strikethrough")


def plain(text: str) -> str:
    """What a reader sees of a cell, less footnote marks and what is struck out."""
    text = _POWER.sub(r"\1^", text)
    if _MARKUP.search(text) and len(text) < 2000:
        parts, is_hidden = [], False
        for token in _parser().parseInline(_TIMES.sub(r"\\*", _FOOTNOTE.sub("", text)))[0].children or ():
            tag = token.content.lower() if token.type == "html_inline" else token.type
            if tag in ("s_open", "s_close", "<sup>", "</sup>", "<del>", "</del>", "<s>", "</s>"):
                is_hidden = tag in ("s_open", "<sup>", "<del>", "<s>")
            elif tag.startswith("<br"):
                # With a space, 12<br>345 would be one number.
                parts.append("\n")
            elif token.type in ("text", "code_inline") and not is_hidden:
                parts.append(token.content)
        text = "".join(parts)
    return text.strip().rstrip("*†‡¹²³⁴⁵").strip()


def _split(line: str) -> list[str]:
    inner = line.lstrip(" \t>").rstrip().removeprefix("|")
    cells = re.split(r"(?<!\\)\|", inner)
    return cells[:-1] if len(cells) > 1 and not cells[-1] else cells


def _is_title(row: Row) -> bool:
    first, *others = _split(row.raw)
    is_alone = not "".join(others).strip()
    return is_alone and bool(_CAPTION.fullmatch(first) or read_label(row.cells[0]).is_understood)


def commented_rows(text: str) -> Iterator[tuple[int, bool]]:
    """The first line of each comment that hides rows of a table, and whether the comment is ever closed."""
    line, counted = 1, 0
    for found in _CODE_OR_UNSEEN.finditer(text):
        if found["comment"] and _ROW.search(found[0]):
            line, counted = line + text.count("\n", counted, found.start()), found.start()
            yield line, found[0].endswith("-->")


def pipe_tables(text: str) -> list[PipeTable]:
    """The tables of a page. A row that holds only a title starts another table, under that title."""
    text = _CODE_OR_UNSEEN.sub(lambda found: found["code"] or "\n" * found[0].count("\n"), text)
    footnotes = {name: plain(words) for name, words in _FOOTNOTE_TEXT.findall(text)}
    lines = text.rstrip().split("\n")
    headings: dict[int, str] = {}
    tables: list[PipeTable] = []
    items: list[PipeTable] = []
    # Whether no prose has come since the last table's header, and whether the line above is empty.
    is_open = is_after_gap = False
    fence = ""
    # The lines of captions that follow a table.
    trailing: set[int] = set()

    def row(number: int) -> Row:
        raw = lines[number - 1]
        notes = " ".join(footnotes.get(name) or f"[^{name}]" for name in _FOOTNOTE.findall(raw))
        return Row(number, raw, [plain(cell) for cell in _split(raw)], notes or None)

    def lead(number: int) -> str:
        at = next((at for at in range(number - 1, max(0, number - 4), -1) if lines[at - 1].strip()), 0)
        above = lines[at - 1] if at and at not in trailing else ""
        is_heading = _CAPTION.fullmatch(above) or _HEADING.match(above)
        return plain(above) if _LEAD.fullmatch(above) and not is_heading else ""

    def enter(level: int, title: str) -> None:
        for deeper in [held for held in headings if held >= level]:
            del headings[deeper]
        headings[level] = plain(title.rstrip("# \t"))

    def add(table: PipeTable, row: Row) -> None:
        is_unclosed = table.header.raw.rstrip().endswith("|") and not row.raw.rstrip().endswith("|")
        if is_unclosed and row.line == len(lines):
            table.strays.append((row, "the page ends before the closing | of this row."))
        elif _is_title(row):
            tables.append(
                PipeTable([*headings.values(), row.cells[0]], table.header, table.is_in_code, table.caption)
            )
        else:
            table.rows.append(row)

    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if not line.strip() or RULE.match(line):
            is_after_gap = not line.strip()
            continue
        # Empty lines among the rows end the table for a renderer, but not for its author.
        is_row = line.lstrip().startswith("|") if is_after_gap else "|" in line and not _HEADING.match(line)
        is_header = "|" in line and RULE.match(following) is not None
        if is_header and is_open and not is_after_gap:
            # A rule below a row of numbers only separates groups of rows.
            is_header = not any(map(_NUMBER.fullmatch, row(number).cells))
        is_after_gap = False
        if is_open and is_row and not is_header:
            add(tables[-1], row(number))
            continue
        if is_open and _NUMBERED.match(line) and not tables[-1].caption:
            # Its table stands above it, unless another follows at once: then nothing says whose it is.
            trailing.add(number)
            if (
                not next((below for below in lines[number : number + 3] if below.strip()), "")
                .lstrip()
                .startswith("|")
            ):
                tables[-1].caption = plain(line)
        is_open = False
        if (mark := _FENCE.fullmatch(line)) and (not fence or mark[1].startswith(fence)):
            fence = "" if fence else mark[1]
        elif is_header:
            tables.append(PipeTable(list(headings.values()), row(number), bool(fence), lead(number)))
            is_open = True
        elif fence:
            continue
        elif heading := _HEADING.match(line):
            enter(len(heading[1]), heading[2])
        elif _ITEM.fullmatch(line):
            pair = Row(
                number, line, [part.strip() for part in plain(line.lstrip(" \t>")[2:]).partition(":")[::2]]
            )
            items.append(PipeTable(list(headings.values()), pair, False, is_item=True, rows=[pair]))
        elif tables and line.startswith("|") and len(_split(line)) == len(tables[-1].header.cells):
            tables[-1].strays.append(
                (row(number), "other text stands between the row and its header. Repeat the header.")
            )
        elif _UNDERLINE.fullmatch(following):
            enter(1 if "=" in following else 2, line)
        elif caption := _CAPTION.fullmatch(line):
            enter(_CAPTION_LEVEL, caption[2])
    return tables + items
