"""A Parquet file, or a folder of them."""

import os
from collections import Counter

import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.fs import LocalFileSystem

from leveret._data.schema import is_text
from leveret._data.sources.files.contents import Contents
from leveret._data.sources.streams import opener_of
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
    # Arrow's exclude_invalid_files would also skip a damaged file, and silently lose its rows.
    files = [own for own in listed if "parquet" in (format_of(own), format_in(head_of(own)))]
    if not files:
        raise DataError("the folder has no Parquet files")
    options = ds.FileSystemFactoryOptions(folder, ds.HivePartitioning.discover())
    factory = ds.FileSystemDatasetFactory(LocalFileSystem(), files, _FORMAT, options)
    of_folders = factory.inspect_schemas()[-1]
    schemas = [part.physical_schema for part in ds.dataset(files, format=_FORMAT).get_fragments()]
    if any(own != schemas[0] for own in schemas):
        schemas = _with_plain_strings(schemas)
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    # Partition columns such as year=2024. Polars writes them into the files as well.
    for field in (own for own in of_folders if own.name not in schema.names):
        schema = schema.append(field)
    return factory.finish(schema)


def _with_plain_strings(schemas: list[pa.Schema]) -> list[pa.Schema]:
    """Arrow does not unify the several ways of storing strings, if files differ in that."""
    kinds = {(own.name, own.type) for schema in schemas for own in schema if is_text(own.type)}
    ways = Counter(name for name, _ in kinds)

    def plain(field: pa.Field) -> pa.Field:
        differs = ways[field.name] > 1 and is_text(field.type)
        return field.with_type(pa.large_string()) if differs else field

    return [pa.schema(map(plain, schema), schema.metadata) for schema in schemas]
