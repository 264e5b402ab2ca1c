"""From a path to bytes and text: unpacked, decoded and within the limits."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from locpromo.errors import Refusal
from locpromo.intake import limits

BLOCK_BYTES = 4 * limits.MIB
DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]  # the likeliest first
DAMAGE_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class NoTable(Refusal):
    """A sound file that holds something else. In an archive it is passed over."""


@dataclass
class File:
    """A file, or a member of a zip archive. Each method reads it from the start."""

    path: Path
    name: str
    encoding: str | None = None  # as the analyst gave it
    member: str | None = None
    detected: str = "utf_8"
    share_read: float = 0  # the share of the file on disk that has been read

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        """Open the file on disk, and its unpacked content."""
        try:
            with ExitStack() as stack:
                stream: Any
                raw = stream = stack.enter_context(self.path.open("rb"))
                if self.member is not None:
                    stream = stack.enter_context(zipfile.ZipFile(raw).open(self.member))
                for magic, unpack in DECOMPRESSORS.items():
                    if re.match(magic, stream.peek(10)):
                        stream = stack.enter_context(unpack(stream))
                        break
                yield raw, stream
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise Refusal(f"Cannot open {self.name}: {str(error.strerror).lower()}.") from None
        except DAMAGE_ERRORS as error:
            if "encrypted" in str(error):
                raise Refusal(f"{self.name} is protected by a password. Unpack it first.") from None
            raise damaged(self.name) from None

    def head(self) -> bytes:
        """Read the first unpacked bytes, which tell the format."""
        with self._open() as (_, stream):
            return stream.read(512)

    def blocks(self) -> Iterator[bytes]:
        """Yield the unpacked content in blocks, within the limits on size."""
        with self._open() as (raw, stream):
            size, total = self.path.stat().st_size, 0
            while block := bytearray(stream.read(BLOCK_BYTES)):
                # End between two characters, whatever the encoding, so that it can be told from one block.
                while not block[-2:].isascii() and len(block) < BLOCK_BYTES + 4096 and (more := stream.read(4)):
                    block += more
                total += len(block)
                check_unpacked(self.name, total, packed=raw.tell())
                self.share_read = raw.tell() / max(size, 1)
                yield bytes(block)

    def whole(self) -> Path | bytes:
        """Return the path, or the content if it has to be unpacked, for libraries that jump about in a file."""
        with self._open() as (raw, stream):
            if raw is stream:
                return self.path
        content = io.BytesIO()
        for block in self.blocks():
            content.write(block)
            check_in_memory(self.name, content.tell())
        return content.getvalue()

    def members(self) -> list["File"]:
        """List the files in a zip archive."""
        with self._open() as (raw, _):
            # Listing takes memory for each entry, so count them first, from the archive's closing record.
            raw.seek(max(self.path.stat().st_size - 2**16, 0))
            closing = raw.read().rpartition(b"PK\x05\x06")[2]
            if len(closing) >= 18 and int.from_bytes(closing[8:12], "little") > limits.MIB:
                raise too_many_members(self.name)
            entries = [entry for entry in zipfile.ZipFile(raw).infolist() if entry.file_size]
        check_unpacked(self.name, sum(entry.file_size for entry in entries), packed=self.path.stat().st_size)
        return [replace(self, name=f"{self.name}/{entry.filename}", member=entry.filename) for entry in entries]

    def text(self) -> Iterator[str]:
        """Yield blocks of text, with every kind of line end as a newline, and no NUL or byte order mark."""
        decoder = codecs.getincrementaldecoder(self.encoding)("replace") if self.encoding else None
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        for number, block in enumerate(self.blocks()):
            if decoder is None and not block.isascii():
                self.detected = _encoding_of(block)
                decoder = codecs.getincrementaldecoder(self.detected)()
            try:
                text = decoder.decode(block) if decoder else block.decode()
            except UnicodeError:
                raise Refusal(
                    f"{self.name} is not all {self.encoding_name} text. Choose its encoding, "
                    "and any bytes that do not fit it are replaced.",
                    options=["encoding"],
                ) from None
            if number == 0:
                text = text.removeprefix("\ufeff")
                if text.count("\0", 0, 4096) > len(text[:4096]) * 0.4:
                    raise NoTable(
                        f"{self.name} is not text. If it is, choose its encoding, such as utf-16-le.",
                        options=["encoding"],
                    )
            yield newlines.decode(text.replace("\0", ""))

    def lines(self) -> Iterator[pl.DataFrame]:
        """Yield frames of lines: `line`, from 1, and its text as `row`."""
        rest, line = "", 1
        for text in self.text():
            whole, newline, rest = (rest + text).rpartition("\n")
            if max(len(rest), whole.find("\n") % (len(whole) + 1)) > limits.LINE_CHARACTERS:
                raise too_long(self.name, f"line {line}")
            if newline:
                # Polars unpacks what starts like a packed file, as "x^" does. A newline in front prevents that.
                rows = pl.read_lines(f"\n{whole}\n".encode(errors="replace"), name="row")[1:]
                yield rows.with_row_index("line", line)
                line += len(rows)
        if rest:
            yield pl.DataFrame({"row": [rest.encode(errors="replace").decode()]}).with_row_index("line", line)

    def exact_lines(self) -> Iterator[str]:
        """Yield lines with their ends, which encode back to the file's own bytes.

        The file must have been read through before, so that its encoding is known.
        """
        with self._open() as (_, stream):
            yield from io.TextIOWrapper(stream, self.encoding or self.detected, "surrogateescape", newline="")

    @property
    def encoding_name(self) -> str:
        return codecs.lookup(self.encoding or self.detected).name.upper().replace("CP12", "Windows-12")


def _encoding_of(block: bytes) -> str:
    from charset_normalizer import from_bytes

    # No threshold: ids and coordinates look like noise to a detector of prose.
    matches = from_bytes(block, cp_isolation=ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    return min((name for match in matches for name in match.could_be_from_charset), key=ENCODINGS.index)


def check_unpacked(name: str, size: int, packed: int) -> None:
    """Refuse content whose size in bytes is too large, in itself or beside its packed size."""
    if size > limits.UNPACKED_BYTES:
        raise Refusal(f"{name} holds more than the limit of {limits.UNPACKED_BYTES >> 30} GiB. Import it in parts.")
    if size > max(limits.PACKING_GRACE_BYTES, limits.PACKING_RATIO * packed):
        raise Refusal(f"{name} unpacks to over {limits.PACKING_RATIO} times its size, the limit. Unpack it first.")


def check_in_memory(name: str, size: int) -> None:
    """Refuse content whose size in bytes is too large to hold in memory."""
    if size > limits.IN_MEMORY_BYTES:
        raise Refusal(f"{name} unpacks to more than the limit of {limits.IN_MEMORY_BYTES >> 20} MiB. Save it as CSV.")


def damaged(name: str) -> Refusal:
    """Make the refusal of a file that cannot be unpacked."""
    return Refusal(f"{name} is damaged or incomplete. Download or save it again.")


def too_many_members(name: str) -> Refusal:
    """Make the refusal of a file that holds too many tables."""
    return Refusal(f"{name} holds more than the limit of {limits.ARCHIVE_MEMBERS} tables. Keep only those to import.")


def too_long(name: str, where: str) -> Refusal:
    """Make the refusal of a line or record that is too long."""
    return Refusal(f"{name}, {where}: longer than the limit of {limits.LINE_CHARACTERS:,} characters. Is it a table?")
