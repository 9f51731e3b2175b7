"""Counting document frequencies for `Text(idf=True)`."""

from leveret._core import Model
from leveret._data.dataset import Dataset
from leveret._data.extensions import plain_batch
from leveret._data.labels.recognition import Labels
from leveret._data.schema import Schema
from leveret._types import Column, Encoding, Options, TableInput

# Only these first rows are counted if the stream can be read only once.
_ROWS_COUNTED = 50_000


def with_idf(column: Column, data: Dataset, options: Options, threads: int | None) -> Column:
    encoding: Encoding = {**(column["encoding"] or {}), "idf": None}
    alone = Schema.of({"columns": [column | {"encoding": encoding}]}, pending=True)
    if data.source.replayable:
        texts = data._replace(labels=Labels(), choice=data.choice._replace(group=None)).input(alone)
    else:
        first = data.leading(alone, _ROWS_COUNTED)
        texts = TableInput([plain_batch(each) for each in first], alone.pending)
    hashing = options["features"].get("plain_number_bits")
    reader: Options = {"features": {} if hashing is None else {"plain_number_bits": hashing}}
    counted = Model(reader, {"policy": "open", "names": []}).count_documents(texts, threads)
    return column | {"encoding": encoding | {"idf": counted}}
