"""Atomic writes, and the versioned archive that every stored format uses."""

from __future__ import annotations

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bddabs.core import limits
from bddabs.core.errors import FileError

_HEADER = "header.json"


def write_atomically(path: Path, content: bytes | Iterable[str]) -> None:
    """Leave `path` with all of `content`, or as it was. Text may come in pieces."""
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        try:
            with draft.open("xb") as stream:
                stream.writelines(
                    [content] if isinstance(content, bytes) else map(str.encode, content)
                )
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from error


def require_writable(path: Path, *sources: Path) -> None:
    """Refuse, before a long job, a path that its result could not be written to."""
    for source in sources:
        if path.exists() and source.exists() and path.samefile(source):
            raise FileError(f"cannot write {path}: it is the input itself; name another with -o")
    if path.exists() and not path.is_file():
        raise FileError(f"cannot write {path}: it exists and is not an ordinary file")
    if not path.parent.is_dir():
        raise FileError(f"cannot write {path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise FileError(f"cannot write {path}: the folder {path.parent} is read-only")


@dataclass(frozen=True)
class Format:
    """A ZIP archive of a JSON header and raw members. ZIP's checksums reveal damage."""

    name: str
    version: int

    def write(self, path: Path, header: Mapping[str, Any], members: Mapping[str, bytes]) -> None:
        text = json.dumps({"format": self.name, "version": self.version, **header}, indent=1)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in {_HEADER: text.encode(), **members}.items():
                # A ZipInfo has a fixed date, so equal content gives equal bytes.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
        write_atomically(path, buffer.getvalue())

    def read(self, path: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
        try:
            stream = path.open("rb")
        except OSError as error:
            raise FileError(f"cannot read {path}: {error.strerror}") from error
        try:
            with stream, zipfile.ZipFile(stream) as archive:
                size = sum(member.file_size for member in archive.infolist())
                limits.require(size, limits.STORED_BYTES, f"bytes in {path}", "Is it intact?")
                header = json.loads(archive.read(_HEADER))
                self._require_known(path, header["format"], header["version"])
                return header, {name: archive.read(name) for name in archive.namelist()}
        except _DAMAGE as error:
            raise FileError(
                f"{path} is not a {self.name} file, or is truncated or damaged"
            ) from error

    def _require_known(self, path: Path, name: str, version: int) -> None:
        if name != self.name:
            raise FileError(f"{path} is not a {self.name} file")
        if version != self.version:
            raise FileError(
                f"{path} has format version {version}, and this release reads version "
                f"{self.version}: upgrade bddabs"
            )


# What zipfile, zlib and json raise on bytes that they did not write.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)
