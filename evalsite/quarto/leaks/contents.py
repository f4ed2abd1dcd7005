"""Unpacking and decoding of files by their content, whatever their names. It loads neither Arrow nor NumPy."""

import bz2
import codecs
import gzip
import importlib
import io
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from evalsite import limits
from evalsite.errors import EvalsiteError, Problem

zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

# Images, fonts, audio, video and PDF, in which no text can be searched.
_MEDIA = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}(WEBP|WAVE|AVI )|wOF[F2]\0|OggS\0|\0...ftyp|%PDF-", re.S)
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
_ARCHIVE_ERRORS = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_MAX_ARCHIVE_DEPTH = 8
_LEGACY_ENCODINGS = ("cp1252", "cp1250", "cp1251", "mac-roman", "cp932", "gb18030", "cp949", "big5")
_SIZE_LIMIT_CAUSE = f"exceeds {limits.MAX_FILE_BYTES:,} bytes, so it cannot be searched for unpublished values"


def read_contents(path: Path) -> Iterator[bytes]:
    """Yield the content of the file `path`, or that of each member if it is an archive. Media files yield nothing."""
    with path.open("rb") as file:
        is_media = _MEDIA.match(file.read(16))
        file.seek(0)
        yield from () if is_media else unpack_archives(_read_bounded(file, path.name), path.name)


def unpack_archives(data: bytes, file_name: str, depth: int = 0) -> Iterator[bytes]:
    """Yield `data`, or its members recursively. A workbook is not unpacked."""
    if _MEDIA.match(data):
        return
    member_count = 0
    with suppress(*_ARCHIVE_ERRORS, zstd.ZstdError):
        for stream in _open_members(data) if depth < _MAX_ARCHIVE_DEPTH else ():
            yield from unpack_archives(_read_bounded(stream, file_name), file_name, depth + 1)
            member_count += 1
    if not member_count:
        yield data


def _open_members(data: bytes) -> Iterator[IO[bytes]]:
    if data.startswith(b"PK\3\4"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        yield from () if "xl/workbook.xml" in archive.namelist() else map(archive.open, archive.infolist())
    elif data[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            yield from filter(None, (tar.extractfile(member) for member in tar if member.isfile()))
    else:
        yield from (
            decompress(io.BytesIO(data)) for magic, decompress in _DECOMPRESSORS.items() if data.startswith(magic)
        )


def _read_bounded(stream: IO[bytes], file_name: str) -> bytes:
    # Seeking decompresses without buffering, so an oversized member is refused in little memory.
    stream.seek(limits.MAX_FILE_BYTES)
    if stream.read(1):
        raise EvalsiteError(
            Problem(_SIZE_LIMIT_CAUSE, "Host it elsewhere, and link to its URL.", file_name, code="limit_exceeded")
        )
    stream.seek(0)
    return stream.read()


def decode_text(data: bytes, plan_encodings: Sequence[str]) -> list[str]:
    """Return each plausible decoding of `data`, the most likely first. Only legacy encodings give more than one."""
    if encoding := _detect_wide_encoding(data):
        return [data.decode(encoding, "replace").removeprefix("\ufeff")]
    with suppress(UnicodeError):
        return [data.decode("utf-8-sig")]
    texts = []
    for encoding in () if b"\0" in data else (*plan_encodings, *_LEGACY_ENCODINGS):
        with suppress(UnicodeError):
            texts += [] if encoding.lower().startswith("utf") else [data.decode(encoding)]
    return list(dict.fromkeys([*texts, data.decode("utf-8-sig", "replace")]))


def _detect_wide_encoding(data: bytes) -> str | None:
    """Return the UTF-32 or UTF-16 variant that the BOM or the first two Latin-1 characters of `data` indicate."""
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        if re.match("\ufeff|[\t-\xff]{2}", codecs.decode(data[:8], encoding, "replace")):
            return encoding
    return None
