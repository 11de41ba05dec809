"""Leave out the branches of the part `either` that a call does not take. The rows stay the same."""

import re
from collections.abc import Callable

_EITHER = re.compile(r"(.*)/\* if \*/(.*)/\* or \*/.*/\* else \*/(.*)/\* unless \*/", re.DOTALL)


def without_dead_branches(sql: str, holds: Callable[[str], bool]) -> str:
    """The innermost are decided first.

    >>> without_dead_branches("/* either */a /* if */0/* or */ /* else */b /* unless */ /* end */", eval)
    'b true'
    """
    while (start := sql.rfind("/* either */")) >= 0:
        inside, _, after = sql[start + len("/* either */") :].partition("/* end */")
        if not (found := _EITHER.match(inside)):
            return sql
        first, condition, second = found.groups()
        sql = f"{sql[:start]}{first if holds(condition) else second}true{after}"
    return sql
