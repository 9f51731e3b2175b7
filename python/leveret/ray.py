"""Training and scoring on a Ray cluster. Needs the extra `leveret[ray]`."""

import os
from contextlib import closing
from pathlib import Path
from typing import Literal

try:
    import ray
    import ray.data
except ImportError as error:
    raise ImportError('leveret.ray needs Ray; install it with: pip install "ray[data]"') from error

import pyarrow as pa

from leveret._data.labels.sets import predictions_to_arrow
from leveret._distributed.job import Job
from leveret._distributed.ray_engine import RayEngine, reservation
from leveret._distributed.schedule import Schedule
from leveret._distributed.shards import Reader, Span
from leveret._distributed.tasks import Labels
from leveret._errors import DataError
from leveret._estimators.base import Estimator, Kind, backend_of
from leveret._spec.capabilities import NOT_ONLINE
from leveret._spec.learners import capabilities_of
from leveret._spec.parameters import one_of, whole

__all__ = ["fit", "predict"]

_ROWS_PER_BLOCK = 100_000
_MOST_WORKERS = 2**20


def fit(
    model: Kind,
    dataset: ray.data.Dataset,
    y: str | list[str],
    *,
    workers: int = 2,
    sync_every: int | Literal["auto"] = "auto",
    sample_weight: str | None = None,
    warm_start: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Kind:
    """Train `model` on a Ray Dataset, and return it.

    In each round every worker learns its own rows, starting from the merged model of the round
    before. What a lost worker or node had learned in that round is learned again. After any error,
    `model` holds the last round that was merged.

    Args:
        model: Any estimator over `Linear` or `Network`. Each worker uses its `threads`. Its
            `passes` are made, where "auto" is one.
        dataset: The rows, which should be shuffled. A ranker's groups are adjacent.
        y: The label column, or the cost columns.
        workers: How many learn side by side.
        sync_every: The rows that each worker learns between merges. "auto" starts with few.
        sample_weight: The weight column.
        warm_start: Go on from what `model` has learned, rather than start afresh.
        checkpoint: A model file on this machine, written after each round. If a job stopped
            before its end, the same call goes on from there.
    """
    if not (offers := capabilities_of(model.learner)).in_core or offers.starts_at_once:
        raise TypeError(
            "only models over Linear or Network learn in rounds, and so can be trained on Ray"
        )
    if not hasattr(model, "partial_fit"):
        raise TypeError(NOT_ONLINE)
    if model.time is not None:
        raise ValueError("time has no effect on Ray, which holds out no rows; leave it out")
    automatic = isinstance(sync_every, str) and one_of("sync_every", sync_every, ["auto"])
    every = None if automatic else whole("sync_every", sync_every, 1, 2**62)
    schedule = Schedule(whole("workers", workers, 1, _MOST_WORKERS), every)
    job = Job(RayEngine(dataset, model.threads), model, Labels(y, sample_weight), schedule)
    job.run(warm_start=warm_start, checkpoint=None if checkpoint is None else Path(checkpoint))
    return model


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
        return table.append_column(self._column, predictions_to_arrow(values, self._model))


def _join(span: Span, *blocks: object) -> pa.Table:
    return pa.concat_tables(span.tables(blocks), promote_options="permissive")


def _in_whole_groups(dataset: ray.data.Dataset, group: str) -> ray.data.Dataset:
    engine, joined = RayEngine(dataset, 1), []
    with closing(Reader(engine, group)) as rows:
        while (shard := rows.take(_ROWS_PER_BLOCK)).blocks:
            joined.append(engine.submit(_join, shard.span, *shard.blocks))
    return ray.data.from_arrow_refs(joined) if joined else dataset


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
        workers: The most actors to use.
        method: Or, for instance, "predict_proba", which gives a list per row.
        column: The name of the new column.
    """
    backend_of(model)  # raises unless it is fitted
    methods = ("predict", "predict_proba", "predict_costs", "decision_function", "rank")
    one_of("method", method, [name for name in methods if hasattr(model, name)])
    most = whole("workers", workers, 1, _MOST_WORKERS)
    if (group := getattr(model, "group", None)) is not None:
        dataset = _in_whole_groups(dataset, group)
    cpus, in_all = reservation(model.threads), ray.cluster_resources().get("CPU")
    return dataset.map_batches(
        _Scorer,
        fn_constructor_args=([ray.put(model)], method, column),
        batch_format="pyarrow",
        batch_size=None,
        # Ray Data adds actors as far as they leave it CPUs to read with.
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=most),
        num_cpus=max(0, min(cpus, in_all - 1)) if in_all else cpus,
    )
