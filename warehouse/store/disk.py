"""Every change to the warehouse's folder goes through here, so that it is synced, and can be made to fail."""

import hashlib
import os
import shutil
import stat
from pathlib import Path

from ingest.errors import TunehouseError
from ingest.files.replacing import replacing


def make_folder(path: Path) -> None:
    """Create a folder that is as open to the group as its parent, whatever the umask."""
    if path.is_dir():
        return
    make_folder(path.parent)
    path.mkdir(exist_ok=True)
    share(path)
    sync(path.parent)


def share(path: Path) -> None:
    """In a group's folder (setgid and group-writable), let the group write what this user made."""
    shared = stat.S_ISGID | stat.S_IWGRP
    own = path.stat()
    if path.parent.stat().st_mode & shared == shared and own.st_uid == os.geteuid():
        path.chmod(own.st_mode | (0o2070 if path.is_dir() else 0o060))


def write(path: Path, data: bytes | memoryview) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    share(path)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace(path: Path, data: bytes) -> None:
    """Give a file new content in one step. The caller holds the writer's lock."""
    with replacing(path, is_only_writer=True) as pending:
        write(pending, data)


def write_output(path: Path, data: bytes) -> None:
    """Give a user's file new content, whole or not at all. A device or a pipe is written to as it is."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)
        return
    try:
        with replacing(path.resolve()) as pending:
            write(pending, data)
            if path.exists():
                shutil.copymode(path, pending)
    except OSError as error:
        raise TunehouseError(f"{path} was not written: {error.strerror}.") from error


def link(path: Path, target: str) -> None:
    """Point a symbolic link elsewhere in one step. The caller holds the writer's lock."""
    with replacing(path, is_only_writer=True) as pending:
        os.symlink(target, pending)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
