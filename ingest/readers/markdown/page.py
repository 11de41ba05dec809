"""Find a page's pipe tables, each with the headings above it.

A CommonMark parser pads a short row, cuts a long one and takes a table with a faulty rule for prose, all in
silence. So the blocks are found here, and only the text inside a cell goes to the parser.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

RULE = re.compile(r"^(?=[^\n]*\|)[ \t>]*+\|?(?:[ \t]*+:?-++:?[ \t]*+\|?)++[ \t]*$", re.MULTILINE)
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})[ \t]*")
_CAPTION = re.compile(r"\s*(\*\*|__)([^*|]+)\1:?\s*")
_FENCE = re.compile(r"[ \t]*(```+|~~~+)[^`]*")
_COMMENT = re.compile(r"^[ \t]*<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE)
_FOOTNOTE = re.compile(r"\[\^([^\]\s]{1,80})\]")
_FOOTNOTE_TEXT = re.compile(r"^\[\^([^\]\s]{1,80})\]:[ \t]*(.*)", re.MULTILINE)
_NUMBER_CELL = re.compile(r"\|\s*+[\d.,]++\s*+(\||$)")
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
    rows: list[Row] = field(default_factory=list)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("strikethrough")


def plain(text: str) -> str:
    """What a reader sees of a cell, less footnote marks and what is struck out."""
    if _MARKUP.search(text) and len(text) < 2000:
        parts, is_hidden = [], False
        for token in _parser().parseInline(_FOOTNOTE.sub("", text))[0].children or ():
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


def pipe_tables(text: str) -> Iterator[PipeTable]:
    """The tables of a page. A row that holds only a bold title starts another table, under that title."""
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    footnotes = {name: plain(words) for name, words in _FOOTNOTE_TEXT.findall(text)}
    lines = text.split("\n")
    headings: dict[int, str] = {}
    table: PipeTable | None = None
    fence = ""

    def row(number: int) -> Row:
        raw = lines[number - 1]
        notes = " ".join(footnotes.get(name) or f"[^{name}]" for name in _FOOTNOTE.findall(raw))
        return Row(number, raw, [plain(cell) for cell in _split(raw)], notes or None)

    def enter(level: int, title: str) -> None:
        for deeper in [each for each in headings if each >= level]:
            del headings[deeper]
        headings[level] = plain(title.rstrip("# \t"))

    for number, line in enumerate(lines, 1):
        following, after, *_ = [*lines[number : number + 2], "", ""]
        if RULE.match(line):
            continue
        # A rule below a row of numbers only separates groups of rows.
        is_header = "|" in line and RULE.match(following) and not (table and _NUMBER_CELL.search(line))
        if table and "|" in line and not is_header and not _HEADING.match(line):
            first, *others = _split(line)
            if (title := _CAPTION.fullmatch(first)) and not "".join(others).strip():
                yield table
                table = PipeTable([*headings.values(), plain(title[2])], table.header, table.is_in_code)
            else:
                table.rows.append(row(number))
            continue
        if table and not line.strip() and following.lstrip().startswith("|") and not RULE.match(after):
            # An empty line among the rows ends the table for a renderer, but not for its author.
            continue
        if table:
            yield table
            table = None
        if (mark := _FENCE.fullmatch(line)) and (not fence or mark[1].startswith(fence)):
            fence = "" if fence else mark[1]
        elif is_header:
            table = PipeTable(list(headings.values()), row(number), bool(fence))
        elif fence:
            continue
        elif heading := _HEADING.match(line):
            enter(len(heading[1]), heading[2])
        elif line.strip() and _UNDERLINE.fullmatch(following):
            enter(1 if "=" in following else 2, line)
        elif caption := _CAPTION.fullmatch(line):
            enter(_CAPTION_LEVEL, caption[2])
    if table:
        yield table
