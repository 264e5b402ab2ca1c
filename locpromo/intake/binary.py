"""Excel workbooks and Parquet files as sheets. decoder.py does the reading."""

import io
import json
import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from locpromo.errors import Refusal
from locpromo.intake import limits
from locpromo.intake.files import BLOCK_BYTES, DAMAGE_ERRORS, File, check_in_memory, damaged, too_many_members
from locpromo.intake.sheets import SAMPLE_ROWS, Sheet, check_height, check_width, find_header

BATCH_ROWS = 200_000


def _decoded(
    name: str, kind: str, content: Path | bytes, rows: int = 0, numbers: Iterable[int] = ()
) -> Iterator[tuple[Any, pl.DataFrame]]:
    """Run decoder.py on a file, and yield each label and frame that it writes."""
    path = str(content.absolute()) if isinstance(content, Path) else "-"
    command = [sys.executable, "-P", "-m", "locpromo.intake.decoder", kind, path, *map(str, (rows, *numbers))]
    # Each thread's stack counts towards the decoder's limit on memory.
    environment = os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment) as decoder:
        assert decoder.stdin and decoder.stdout
        try:
            with suppress(BrokenPipeError), decoder.stdin:
                decoder.stdin.write(content if isinstance(content, bytes) else b"")
            while (heading := decoder.stdout.readline()).endswith(b"\n"):
                label, length = json.loads(heading)
                if len(arrow := decoder.stdout.read(length)) == length:
                    yield label, pl.read_ipc_stream(arrow)
            if decoder.wait():
                raise Refusal(f"{name} is damaged or incomplete, or too large to open. Save it again, or as CSV.")
        finally:
            decoder.kill()


def workbook_sheets(file: File, names: Collection[str]) -> list[Sheet]:
    """Open each sheet of a workbook that is not empty. Known column `names` help to find its header."""
    content = file.whole()
    if isinstance(content, Path):  # given a path, the library would go by its extension
        check_in_memory(file.name, content.stat().st_size)
        content = content.read_bytes()
    if content.startswith(b"PK"):
        try:
            _check_workbook(content, file.name)
        except DAMAGE_ERRORS:
            raise damaged(file.name) from None
    grids = dict(islice(_decoded(file.name, "excel", content), limits.ARCHIVE_MEMBERS + 1))
    if len(grids) > limits.ARCHIVE_MEMBERS:
        raise too_many_members(file.name)
    sheets = []
    for title, grid in grids.items():
        rows = [[(cell or "").strip() for cell in row] for row in grid.head(SAMPLE_ROWS).iter_rows()]
        if any(map(any, rows)):
            name = file.name if len(grids) == 1 else f"{file.name}/{title}"
            header = find_header(rows, names, name)
            cells = pl.DataFrame(dict(zip(header.columns, grid[header.skip :], strict=False)))
            batches = partial(_workbook_batches, cells, header.skip + 1)
            sheets.append(
                Sheet(file, name, title, "Excel", header.sample(rows), batches, header.has_header, "row", False)
            )
    return sheets


def _workbook_batches(cells: pl.DataFrame, first_line: int, wanted: dict[str, str]) -> Iterator[pl.DataFrame]:
    for start in range(0, len(cells), BATCH_ROWS):
        yield _batch(cells.slice(start, BATCH_ROWS), first_line + start, wanted)


def _check_workbook(content: bytes, name: str) -> None:
    """Refuse a workbook that is too large.

    A sheet is loaded as a full rectangle, so one stray cell far from the table can ask for all the memory.
    """
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_in_memory(name, sum(entry.file_size for entry in archive.infolist()))
    for entry in archive.infolist():
        width = height = 1
        with archive.open(entry) as part:
            while block := part.read(BLOCK_BYTES):
                for letters in set(re.findall(rb' r="([A-Z]{1,7})\d', block)):
                    width = max(width, sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])))
                height = max(height, *map(int, re.findall(rb'row r="(\d{1,12})', block)), 1)
        if width * height > limits.WORKBOOK_CELLS:
            raise Refusal(f"{name} spans more than the limit of {limits.WORKBOOK_CELLS:,} cells. Save it as CSV.")


def parquet_sheet(file: File) -> Sheet:
    """Open a Parquet file as one sheet."""
    content = file.whole()
    height, sample = next(_decoded(file.name, "parquet", content, SAMPLE_ROWS))
    check_height(file.name, height)
    check_width(file.name, sample.width)

    def batches(wanted: dict[str, str]) -> Iterator[pl.DataFrame]:
        numbers = {sample.columns.index(column) for column in wanted.values()}
        for count, (_, cells) in enumerate(_decoded(file.name, "parquet", content, BATCH_ROWS, numbers)):
            file.share_read = min((count + 1) * BATCH_ROWS / max(height, 1), 1)
            yield _batch(cells, count * BATCH_ROWS + 1, wanted)

    return Sheet(file, file.name, file.member or file.name, "Parquet", sample, batches, unit="row", is_text=False)


def _batch(cells: pl.DataFrame, first_line: int, wanted: dict[str, str]) -> pl.DataFrame:
    row = pl.lit(None, pl.String) if wanted else pl.concat_str(pl.all().fill_null(""), separator=",")
    batch = cells.select(
        line=pl.int_range(first_line, first_line + len(cells), dtype=pl.UInt32),
        filled=pl.any_horizontal(pl.all().str.contains(r"\S")),
        row=row,
        broken=False,
        **{name: cells[column] for name, column in wanted.items()},
    )
    return batch.filter("filled").drop("filled")
