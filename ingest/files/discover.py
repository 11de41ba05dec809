"""Turn what the user names (files, folders, globs, `-`, `hf://` addresses) into the files to read."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ingest.errors import SourceError
from ingest.files import BUCKET_SCHEMES, hub
from ingest.files.own_output import OwnOutput
from ingest.options import FILE_NAME

STDIN = "-"
EXAMPLES = "example:"
# Installed software, whose tests may hold other people's results.
_PASSED_OVER = (FILE_NAME, "__pycache__", "site-packages", "node_modules")
_OF_PACKAGES = (".egg-info", ".dist-info")
_EXAMPLES_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "examples")


@dataclass(frozen=True)
class Input:
    # The name under which the warehouse knows it: an absolute path, or an address.
    path: str
    # Where its bytes are.
    local_path: str
    # Whether the user named this very file. One found in a folder may be skipped.
    named: bool
    revision: str | None = None


def absolute(name: str) -> str:
    """The form in which a name is remembered. A link stays one, since it may point elsewhere the next time."""
    if name.startswith(hub.SCHEME):
        return hub.SCHEME + name.removeprefix(hub.SCHEME).rstrip("/")
    if name.startswith(BUCKET_SCHEMES):
        return name.rstrip("/")
    if name == STDIN or name.startswith(EXAMPLES) or "://" in name:
        return name
    name = os.path.expanduser(name)
    # Past a link, `..` leads elsewhere than its text says.
    return os.path.realpath(name) if ".." in name.split("/") else os.path.abspath(name)


def resolved(name: str) -> str:
    """Where an absolute name leads today."""
    return os.path.realpath(name) if os.path.isabs(name) else name


def storable(path: str) -> str:
    """A name need not be UTF-8, and stored text must be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def discover(root: str) -> list[Input]:
    """The files of an absolute name, in a fixed order."""
    if root == STDIN:
        return [Input(STDIN, STDIN, named=True)]
    if root == EXAMPLES:
        found = (path for path in _walk(_EXAMPLES_FOLDER) if not path.endswith("README.md"))
        return [Input(EXAMPLES + os.path.relpath(path, _EXAMPLES_FOLDER), path, True) for path in found]
    if root.startswith(hub.SCHEME):
        revision, files = hub.download(root)
        return [Input(path, local, named=len(files) == 1, revision=revision) for path, local in files.items()]
    if root.startswith(BUCKET_SCHEMES):
        from ingest.files.bucket_copy import copy

        address, folder = copy(root)
        copies = {address + copy.path.removeprefix(str(folder)): copy.path for copy in discover(str(folder))}
        return [Input(path, local, named=path == root) for path, local in copies.items()]
    if "://" in root:
        raise SourceError(
            f"only files, {', '.join(BUCKET_SCHEMES)} and hf:// can be read. Download it first."
        )
    root, own = resolved(root), OwnOutput()
    if os.path.isdir(root):
        return [Input(path, path, named=False) for path in _walk(root) if not own.holds(path)]
    if os.path.exists(root):
        return [Input(root, root, named=True)]
    if re.fullmatch(r"/proc/\d+/fd/pipe:\[\d+\]", root):
        raise SourceError("it is a pipe. Give it as standard input: COMMAND | tunehouse ingest -")
    matches = sorted(filter(os.path.exists, glob.glob(root, recursive=True)))
    if not matches:
        raise SourceError("no such file or folder.")
    paths = dict.fromkeys(
        path for match in matches for path in (_walk(match) if os.path.isdir(match) else [match])
    )
    wanted = (path for path in paths if os.path.basename(path) != FILE_NAME and not own.holds(path))
    return [Input(path, path, named=False) for path in wanted]


def _walk(folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    """`above` has the real paths of the walk's own folder, and of those that links led to."""
    above = above or (os.path.realpath(folder),)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        # Opening it fails in turn, and is reported like any unreadable file.
        yield folder
        return
    for entry in entries:
        is_hidden = entry.name.startswith(".") and not entry.path.endswith("mlruns/.trash")
        if is_hidden or entry.name in _PASSED_OVER or entry.name.endswith(_OF_PACKAGES):
            continue
        if not entry.is_dir():
            # A link whose target is gone is neither.
            if entry.is_file():
                yield entry.path
        elif not entry.is_symlink():
            yield from _walk(entry.path, above)
        else:
            # A link such as `latest` names a folder that the walk reaches anyway.
            real = os.path.realpath(entry.path)
            if not any(
                f"{real}/".startswith(f"{walked}/") or walked.startswith(f"{real}/") for walked in above
            ):
                yield from _walk(entry.path, (*above, real))
