"""A Parquet file, or a folder of them."""

import os

import pyarrow as pa
import pyarrow.dataset as ds

from leveret._data.files.contents import Contents
from leveret._data.streams import opener_of
from leveret._errors import DataError
from leveret._spec.table_files import format_in, format_of, head_of

_FORMAT = ds.ParquetFileFormat(
    default_fragment_scan_options=ds.ParquetFragmentScanOptions(page_checksum_verification=True)
)


def read_parquet(path: str) -> Contents:
    """A folder has every column of any of its files, in a type that holds them all."""
    path = os.path.abspath(path)
    dataset = _of_folder(path) if os.path.isdir(path) else ds.dataset(path, format=_FORMAT)
    return Contents(dataset.to_batches, dataset.schema, stream=opener_of(dataset))


def _of_folder(folder: str) -> ds.Dataset:
    # With a schema given, no file is opened yet. Names that start with `.` or `_` are left out.
    listed = ds.dataset(folder, pa.schema([]), _FORMAT).files
    # Arrow's own test of files would also pass over a damaged part, and lose its rows.
    files = [own for own in listed if "parquet" in (format_of(own), format_in(head_of(own)))]
    if not files:
        raise DataError("the folder has no Parquet files")
    first = ds.dataset(files, format=_FORMAT, partitioning="hive", partition_base_dir=folder)
    schemas = [first.schema, *(part.physical_schema for part in first.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    return ds.dataset(files, schema, _FORMAT, partitioning="hive", partition_base_dir=folder)
