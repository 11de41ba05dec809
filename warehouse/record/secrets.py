"""What is withheld from a run's console: all that looks like a secret, and the secrets that the run was given."""

import os
from collections.abc import Mapping, Sequence

from ingest.vocabulary.redaction import WITHHELD, is_secret, redacted, redacted_arguments

# A shorter value would be found in ordinary words and numbers.
_SHORTEST = 8


class Secrets:
    """A script may print a secret without its name, and one of no known shape."""

    def __init__(self, command: Sequence[str], given: Mapping[str, str]) -> None:
        values = [value for name, value in (*os.environ.items(), *given.items()) if is_secret(name, value)]
        for argument, kept in zip(command, redacted_arguments(command), strict=True):
            before, is_withheld, after = kept.partition(WITHHELD)
            if is_withheld:
                values.append(argument.removeprefix(before).removesuffix(after))
        # A key of several lines is printed line by line. A variable such as PWD holds a path, and no secret.
        lines = {line.strip() for value in values if not os.path.exists(value) for line in value.splitlines()}
        self._texts = sorted((line for line in lines if len(line) >= _SHORTEST), key=len, reverse=True)

    def redact(self, text: str) -> str:
        return redacted(self._without_known(text))

    def arguments(self, command: Sequence[str]) -> list[str]:
        return redacted_arguments(map(self._without_known, command))

    def _without_known(self, text: str) -> str:
        for secret in self._texts:
            text = text.replace(secret, WITHHELD)
        return text
