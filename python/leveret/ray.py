"""Training and scoring on a Ray cluster. Needs the extra `leveret[ray]`."""

from functools import cache, partial
from itertools import count, islice
from typing import Any

try:
    import ray
    import ray.data
except ImportError as error:
    raise ImportError(
        'leveret.ray needs Ray; install it with: pip install "leveret[ray]"'
    ) from error

import pyarrow as pa

from leveret._core import NOT_ONLINE
from leveret._distributed.shards import Shard, shards
from leveret._distributed.workers import Round, Worker
from leveret._errors import DataError
from leveret._estimators.base import Estimator, Kind, set_trained, trained_of
from leveret._estimators.from_sets import LabelTree
from leveret._estimators.loading import merge
from leveret._estimators.ranker import group_column
from leveret._spec.learners import is_built_in
from leveret._spec.parameters import one_of, whole
from leveret._spec.warnings import warn

__all__ = ["fit", "predict"]

_ROWS_PER_BLOCK = 100_000


def fit(
    model: Kind,
    dataset: ray.data.Dataset,
    y: str | list[str],
    *,
    workers: int = 2,
    sync_every: int = 100_000,
    sample_weight: str | None = None,
    warm_start: bool = False,
) -> Kind:
    """Train `model` in one pass over a Ray Dataset, and return it.

    In each round every worker learns its own rows, starting from the merged model of the round
    before. A worker that dies is replaced, and its rows are learned again. After any error,
    `model` holds the last round that was merged.

    Args:
        model: Any estimator over `Linear` or `Network`. Each worker uses its `threads`.
        dataset: The rows, which should be shuffled. A ranker's groups are adjacent.
        y: The label column, or the cost columns.
        workers: The number of actors.
        sync_every: The rows that each worker learns between merges.
        sample_weight: The weight column.
        warm_start: Go on from what `model` has learned, rather than start afresh.
    """
    if not is_built_in(model.learner):
        raise TypeError("only models over Linear or Network can be merged, and so trained on Ray")
    if isinstance(model, LabelTree):
        raise TypeError(NOT_ONLINE)
    if model.passes not in ("auto", 1):
        raise ValueError(
            "leveret.ray.fit makes one pass; for more, call it again with warm_start=True"
        )
    team = [Worker(y, sample_weight) for _ in range(whole("workers", workers, 1, 2**20))]
    pending = shards(dataset, whole("sync_every", sync_every, 1, 2**62), group_column(model))
    merged: Any = model if warm_start else type(model)(**model.get_params(deep=False))
    increment = None
    try:
        for number in count():
            trained = merged.__sklearn_is_fitted__()
            # One worker alone meets the first rows, which settle column types and options.
            assigned = list(zip(team, islice(pending, len(team) if trained else 1), strict=False))
            if not assigned:
                break
            current = Round(number, cache(partial(ray.put, merged)), increment)
            results = _run_round(current, assigned)
            base, merged = merged, merge(results, merged) if trained else results[0]
            increment = ray.put(merged.increment(base)) if trained else None
            set_trained(model, trained_of(merged))
    finally:
        # A traceback would keep the generator alive, and with it Ray's reading of the dataset.
        pending.close()
        for worker in team:
            worker.stop()
    if not merged.__sklearn_is_fitted__():
        raise DataError("the dataset has no rows; training needs at least one")
    return model


def _run_round(current: Round, assigned: list[tuple[Worker, Shard]]) -> list[Any]:
    for worker, shard in assigned:
        worker.start(current, shard)
    replies = [worker.finish(current, shard) for worker, shard in assigned]
    for reply in replies:
        if isinstance(reply.result, Exception):
            raise reply.result
        for message in reply.warnings:
            warn(message)
    return [reply.result for reply in replies]


class _Scorer:
    def __init__(self, held: list[ray.ObjectRef], method: str, column: str) -> None:
        # In a list, a reference arrives as it is.
        self._model = ray.get(held[0])
        self._model.set_params(threads=self._model.threads or 1, verbose=False)
        self._method, self._column = method, column

    def __call__(self, table: pa.Table) -> pa.Table:
        if self._column in table.column_names:
            raise DataError(f"column '{self._column}': it exists already; give another as column=")
        values = getattr(self._model, self._method)(table)
        if isinstance(values, list):  # typed, since a block may have only empty ones
            values = pa.array(values, pa.list_(pa.array(self._model.classes_[:1]).type))
        elif values.ndim == 2:
            values = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        return table.append_column(self._column, pa.array(values))


def _join(shard: Shard) -> pa.Table:
    return pa.concat_tables(shard.tables(), promote_options="permissive")


def predict(
    model: Estimator,
    dataset: ray.data.Dataset,
    *,
    workers: int = 2,
    method: str = "predict",
    column: str = "prediction",
) -> ray.data.Dataset:
    """A Ray Dataset with one more column, of predictions. Each actor loads the model once.

    It is lazy, except that a ranker's rows are first gathered into blocks of whole groups.

    Args:
        model: Any trained estimator.
        dataset: The rows.
        workers: The number of actors.
        method: Or, for instance, "predict_proba", which gives a list per row.
        column: The name of the new column.
    """
    trained_of(model)
    methods = ("predict", "predict_proba", "predict_costs", "decision_function", "rank")
    one_of("method", method, [name for name in methods if hasattr(model, name)])
    if (group := group_column(model)) is not None:
        join = ray.remote(_join).options(num_cpus=0)
        blocks = [join.remote(shard) for shard in shards(dataset, _ROWS_PER_BLOCK, group)]
        dataset = ray.data.from_arrow_refs(blocks) if blocks else dataset
    return dataset.map_batches(
        _Scorer,
        fn_constructor_args=([ray.put(model)], method, column),
        batch_format="pyarrow",
        batch_size=None,
        compute=ray.data.ActorPoolStrategy(size=whole("workers", workers, 1, 2**20)),
        num_cpus=0,
    )
