"""Open the files of an ingest, which may go over them more than once."""

import os
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from typing import Self

from ingest.files.document import Document
from warehouse.write.load.plan import FileToRead


class Documents:
    def __init__(self, files: list[FileToRead]) -> None:
        """A pipe can be read only once, so it stays open. So does a first named file, to be checksummed early."""
        self._stack = ExitStack()
        self._open: dict[str, Document | OSError] = {}
        for file in files:
            if (not file.size and not os.path.isfile(file.source.local_path)) or (
                file is files[0] and file.source.named
            ):
                try:
                    self._open[file.path] = document = self._stack.enter_context(self.opened(file))
                    document.start_checksum()
                except OSError as error:
                    self._open[file.path] = error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def opened(self, file: FileToRead) -> AbstractContextManager[Document]:
        kept = self._open.get(file.path)
        if isinstance(kept, OSError):
            raise kept
        return nullcontext(kept) if kept else closing(Document(file.source, file.options))
