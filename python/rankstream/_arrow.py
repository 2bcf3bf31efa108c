"""Parquet and Arrow files, read by whichever pyarrow is installed, as Arrow's C streams."""

import io
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

# In the order of io::ArrowFile::Format.
PARQUET, FILE, STREAM = range(3)
# Arrow gives these two of Parquet's types as bare bytes.
EXTENSIONS = {"UUID": "arrow.uuid", "INTERVAL": "parquet.interval"}
TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


class Bytes(io.RawIOBase):
    def __init__(self, read_at: Callable[[int, int], bytes], size: int) -> None:
        self._read_at, self._size, self._position = read_at, size, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(self._size - self._position, 0)
        count = left if size < 0 else min(size, left)
        self._position += count
        return self._read_at(self._position - count, count) if count else b""


class File:
    schema: Any
    rows = 0
    values = 0
    packed: tuple[
        int, ...
    ] = ()  # Columns that have a dictionary only because the file packed them.
    _failure: BaseException | None = None

    def batches(self, columns: list[int]) -> Iterable[Any]:
        raise NotImplementedError

    def stream(self, columns: list[int]) -> object:
        """A failure ends it early, since a stream would keep only the text of an exception."""

        def checked() -> Iterator[Any]:
            try:
                for batch in self.batches(columns):
                    batch.validate(full=True)  # Offsets in a file cannot be trusted.
                    yield batch
            except (Exception, KeyboardInterrupt) as failure:
                self._failure = failure

        chosen = pa.schema([self.schema.field(j) for j in columns])
        return pa.RecordBatchReader.from_batches(chosen, checked()).__arrow_c_stream__()

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure


def _leaves(kind: Any) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaves(kind.field(j).type) for j in range(kind.num_fields)) or 1


def _is_all_codes(chunk: Any) -> bool:
    """Codes are quicker to read than texts, which a writer spells out if its dictionary fills."""
    if not chunk.has_dictionary_page:
        return False
    pages = chunk.total_compressed_size - (chunk.data_page_offset - chunk.dictionary_page_offset)
    return bool(pages <= 3 * chunk.num_values + 1024)


class Parquet(File):
    def __init__(self, source: Any, buffered: bool, thrifty: bool) -> None:
        self._thrifty = thrifty
        settings = {
            "buffer_size": 2**14 * buffered,
            "pre_buffer": False,
            "page_checksum_verification": True,
            # In nanoseconds, Spark's timestamps would wrap outside the years 1677 to 2262.
            "coerce_int96_timestamp_unit": "us",
        }
        file = pq.ParquetFile(source, **settings)
        about = file.metadata
        groups = [about.row_group(k) for k in range(about.num_row_groups)]
        kinds = file.schema_arrow.types
        self._starts = [0, *accumulate(map(_leaves, kinds))]
        self.rows = about.num_rows
        self.values = sum(g.column(k).num_values for g in groups for k in range(g.num_columns))
        self.packed = tuple(
            j
            for j, kind in enumerate(kinds)
            if kind in TEXTS and all(_is_all_codes(g.column(self._starts[j])) for g in groups)
        )
        if leaves := [self._starts[j] for j in self.packed]:
            file = pq.ParquetFile(source, metadata=about, read_dictionary=leaves, **settings)
        self._file = file
        fields = list(file.schema_arrow)
        for j, field in enumerate(fields):
            if pa.types.is_fixed_size_binary(field.type) and (
                name := EXTENSIONS.get(file.schema.column(self._starts[j]).logical_type.type)
            ):
                fields[j] = field.with_metadata({"ARROW:extension:name": name})
        self.schema = pa.schema(fields, file.schema_arrow.metadata)

    def batches(self, columns: list[int]) -> Iterable[Any]:
        cells = 2**16 if self._thrifty else 2**21
        width = self.values // max(self.rows, 1) + 1
        # By position, since names may repeat or hold dots.
        yield from self._file.reader.iter_batches(
            min(max(cells // width, 64), cells // 32),
            row_groups=range(self._file.num_row_groups),
            column_indices=[k for j in columns for k in range(*self._starts[j : j + 2])],
            use_threads=not self._thrifty,
        )


class Ipc(File):
    def __init__(self, source: Any, is_stream: bool, thrifty: bool) -> None:
        self._source, self._is_stream, self._thrifty = source, is_stream, thrifty
        self.schema = self._open([]).schema

    def _open(self, columns: list[int]) -> Any:
        options = pa.ipc.IpcReadOptions(use_threads=not self._thrifty, included_fields=columns)
        self._source.seek(0)
        opener = pa.ipc.open_stream if self._is_stream else pa.ipc.open_file
        return opener(self._source, options=options)

    def batches(self, columns: list[int]) -> Iterable[Any]:
        reader = self._open(columns)
        if self._is_stream:
            yield from reader
        else:
            yield from map(reader.get_batch, range(reader.num_record_batches))


def open_file(
    form: int, whole: memoryview, read_at: Callable[[int, int], bytes], size: int, thrifty: bool
) -> File:
    """`whole` has all the bytes, if there is room to have them at hand."""
    if not whole:
        source = pa.PythonFile(Bytes(read_at, size), "r")
    elif form == PARQUET:
        source = pa.BufferReader(whole)
    else:
        # Checked offsets must not change later, as they could in a mapped file. And Arrow's own
        # threads may outlive Python, so what they hold must not be Python's.
        copy = pa.allocate_buffer(size)
        memoryview(copy).cast("B")[:] = whole
        source = pa.BufferReader(copy)
    if form == PARQUET:
        return Parquet(source, not whole, thrifty)
    return Ipc(source, form == STREAM, thrifty)
