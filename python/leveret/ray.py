"""Training and prediction on a Ray cluster.

This module needs Ray. In a clone of the repository, install it with ``pip install ".[ray]"``.
"""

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
from leveret._distributed.tables import joined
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
    """Train an estimator on a Ray Dataset.

    The columns' encodings and the learner's settings are chosen from a sample of the whole dataset,
    by the rules of the estimator's own ``fit``. Training then goes in rounds: each worker learns
    its own rows, starting from the same model, and their results are merged. If a worker or a node
    is lost, its rows of that round are learned again. After any error, `model` holds the last round
    that was merged.

    Parameters
    ----------
    model : estimator
        Any estimator over `Linear` or `Network`. It is trained in place. Each worker uses its
        ``threads``, one by default. Its ``passes`` are made, where ``"auto"`` means one. With its
        default ``shuffle=True``, the dataset is read once, shuffled by ``random_state``, and kept
        in Ray's object store, which spills to disk. With ``shuffle=False``, the rows are streamed
        in the dataset's order.
    dataset : ray.data.Dataset
        The rows, with their features and labels. The rows of a ranker's group must be adjacent.
    y : str or list of str
        The name of the label column, or the names of the cost columns.
    workers : int, default=2
        How many workers learn side by side. More workers need more rows or passes to reach the
        same loss.
    sync_every : int or "auto", default="auto"
        The number of rows that each worker learns between two merges. ``"auto"`` starts with short
        rounds, and lengthens them as the model settles.
    sample_weight : str, optional
        The name of the column of weights. By default every row weighs 1.
    warm_start : bool, default=False
        Whether to go on from what `model` has learned, and not start afresh.
    checkpoint : str or path-like, optional
        A model file on this machine, which is written after each round. If a job stopped before
        its end, the same call goes on from that file.

    Returns
    -------
    estimator
        `model` itself, trained.

    Raises
    ------
    DataError
        If a row cannot be learned. The message has the row's number in the dataset.
    RuntimeError
        If the same rows are lost three times, or three workers die on them.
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
    return joined(span.tables(blocks))


def _in_whole_groups(dataset: ray.data.Dataset, group: str) -> ray.data.Dataset:
    engine, blocks = RayEngine(dataset, 1), []
    with closing(Reader(engine, engine.blocks(), group)) as rows:
        while (shard := rows.take(_ROWS_PER_BLOCK)).blocks:
            blocks.append(engine.submit(_join, shard.span, *shard.blocks))
    return ray.data.from_arrow_refs(blocks) if blocks else dataset


def predict(
    model: Estimator,
    dataset: ray.data.Dataset,
    *,
    workers: int = 2,
    method: str = "predict",
    column: str = "prediction",
) -> ray.data.Dataset:
    """Add a column of predictions to a Ray Dataset.

    Ray actors make the predictions, and each loads the model once. The result is lazy: nothing is
    predicted until it is consumed. For a ranker, this call first reads the dataset, to gather its
    rows into blocks of whole groups.

    Parameters
    ----------
    model : estimator
        Any trained estimator. Each actor uses its ``threads``, one by default.
    dataset : ray.data.Dataset
        The rows, with the columns that the model was trained on.
    workers : int, default=2
        The largest number of actors to use.
    method : str, default="predict"
        The model's method to call: ``"predict"``, ``"predict_proba"``, ``"predict_costs"``,
        ``"decision_function"`` or ``"rank"``. A method with several values for a row, such as
        ``"predict_proba"``, gives a column of lists.
    column : str, default="prediction"
        The name of the new column. The dataset must not have a column of that name.

    Returns
    -------
    ray.data.Dataset
        The rows of `dataset`, with all their columns and the new one.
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
