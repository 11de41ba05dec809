"""The header of a `sacct` table: which fields it has, and how they are set apart."""

import itertools
import re
from dataclasses import dataclass, replace

from ingest.errors import SourceError
from ingest.readers.cluster.slurm import fields

_SAYS_SOMETHING = frozenset(["state", "elapsed", "elapsedraw", "alloctres", "reqtres", *fields.TIMES])
_STATE = re.compile(rf"(?<![\w=])(?:{'|'.join(fields.STATES)})\b")
_FIRST_CELL = re.compile(rf" *{fields.JOB_OR_STEP_ID}(\|[#|]?|[;,\t]|\+? )")
_RULE = re.compile(r"-+(?: -+)+ *")
# `sacct --format` takes these too.
_SYNONYMS = {"job": "jobid", "name": "jobname", "nodes": "nodelist"}


@dataclass(frozen=True)
class SacctHeader:
    # In lower case. Empty outside a leading or trailing separator.
    names: tuple[str, ...]
    separator: str
    # Where each column starts and how wide it is, in a table without a separator.
    spans: tuple[tuple[int, int | None], ...] = ()
    is_quoted: bool = False

    @property
    def id_index(self) -> int:
        return self.names.index("jobid" if "jobid" in self.names else "jobidraw")

    def above(self, line: str) -> "SacctHeader":
        """This header with the widths of the next line, if that is its rule."""
        dashes = list(re.finditer("-+", line)) if _RULE.fullmatch(line.strip()) else []
        if self.separator != " " or len(dashes) != len(self.names):
            return self
        return replace(self, spans=tuple((dash.start(), len(dash[0])) for dash in dashes))


def is_field(name: str) -> bool:
    return name in fields.READ or name in fields.FREE_TEXT or re.fullmatch(fields.OTHERS, name) is not None


def _names_jobs(names: list[str]) -> bool:
    return not {"jobid", "jobidraw"}.isdisjoint(names) and not _SAYS_SOMETHING.isdisjoint(names)


def _is_header(names: list[str]) -> bool:
    return _names_jobs(names) and sum(map(is_field, names)) >= 0.75 * len(names)


def parse_header(line: str) -> SacctHeader | None:
    is_quoted, line = '"' in line, line.replace('"', "").replace("\xa0", " ")
    words = list(re.finditer(r"[A-Za-z][A-Za-z0-9_]*", line[:10_000]))
    names = [word[0].lower() for word in words]
    if not _is_header(names):
        return None
    gaps = [line[one.end() : other.start()] for one, other in itertools.pairwise(words)]
    separator = min((gap.strip(" +") for gap in gaps), key=len)
    if separator:
        cells = tuple(cell.strip().lower() for cell in line.split(separator))
        is_whole = [cell for cell in cells if cell] == names
        return SacctHeader(cells, separator, is_quoted=is_quoted) if is_whole else None
    if any(gap.strip(" +") for gap in gaps) or line[: words[0].start()].strip():
        return None
    if min(map(len, gaps)) < 2:
        return SacctHeader(tuple(names), " ")
    # Aligned by `column -t`, unless a rule follows.
    starts = [word.start() for word in words]
    widths = [after - start - 1 for start, after in itertools.pairwise(starts)]
    return SacctHeader(tuple(names), " ", tuple(zip(starts, [*widths, None], strict=True)))


def _named(columns: str | None) -> list[str]:
    names = (re.sub(r"%.*|[\s_]", "", name).lower() for name in (columns or "").split(","))
    return [_SYNONYMS.get(name, name) for name in names]


def lacks_header(first_line: str, columns: str | None) -> bool:
    """Whether the text is that of `sacct --noheader`."""
    is_row = _FIRST_CELL.match(first_line) and _STATE.search(first_line)
    return _is_header(_named(columns)) or bool(is_row and re.search(r"\||\b\d+:\d+\b", first_line))


def given_header(lines: list[str], columns: str | None) -> SacctHeader:
    """The header that `--columns` gives to the lines."""
    names = _named(columns)
    if not _names_jobs(names):
        raise SourceError(
            "it is output of sacct without a header. Name its fields as in sacct's --format, such as "
            "--columns JobID,JobName,State,Elapsed,AllocTRES, or run sacct without --noheader."
        )
    after_id = re.match(rf"{fields.JOB_OR_STEP_ID}([^\w\s]+?)(?:\w|$)", lines[0])
    separators = [mark for mark in ("|#", "|", "\t", ";", after_id and after_id[1], ",", " ") if mark]
    separators = [mark for mark in separators if mark in lines[0]] or ["|"]
    for separator in separators:
        for line in lines:
            cells = line.split(separator if separator != " " else None)
            # `sacct --parsable` ends each line with the separator.
            if len(cells) == len(names) or (len(cells) == len(names) + 1 and not cells[-1]):
                return SacctHeader((*names, "")[: len(cells)], separator)
    count = len(lines[0].split(separators[0] if separators[0] != " " else None))
    raise SourceError(f"--columns names {len(names)} fields, but its first line has {count}.")
