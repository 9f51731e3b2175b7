"""The actors that train, and the driver's handle on each."""

import copy
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import ray

from leveret._distributed.shards import Shard
from leveret._errors import DataError
from leveret._estimators.base import Estimator, Increment
from leveret._estimators.loading import merge

_ATTEMPTS = 3


class Reply(NamedTuple):
    result: (
        Increment[Estimator] | Estimator | Exception
    )  # an increment, a first model, or the error to raise
    warnings: list[str]


class Trainer:
    """Keeps a copy of the merged model, so that only increments travel."""

    def __init__(self, y: str | list[str], sample_weight: str | None) -> None:
        self._labels = y, sample_weight
        self._base: Estimator | None = None

    def learn(self, update: Increment[Estimator] | Estimator, shard: Shard) -> Reply:
        self._base = base = merge([update], self._base) if isinstance(update, Increment) else update
        model = copy.deepcopy(base).set_params(threads=base.threads or 1, verbose=False)
        result: Increment[Estimator] | Estimator | Exception
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            # As values, errors keep their own type on the way to the driver.
            try:
                model.partial_fit(shard.tables(), *self._labels)
                result = model.increment(base) if base.__sklearn_is_fitted__() else model
            except DataError as error:
                result = _in_dataset(error, shard)
            except (ValueError, TypeError, MemoryError) as error:
                result = error
        return Reply(result, [_text_of(each.message, shard) for each in caught])


def _in_dataset(error: DataError, shard: Shard) -> DataError:
    """The same error, with its row counted from the start of the dataset."""
    row = None if error.row is None else shard.first_row + error.row
    return DataError(error.cause, column=error.column, row=row)


def _text_of(warning: Warning | str, shard: Shard) -> str:
    error = getattr(warning, "__cause__", None)
    if not isinstance(error, DataError):
        return str(warning)
    return str(warning).removesuffix(str(error)) + str(_in_dataset(error, shard))


class Round(NamedTuple):
    """References to the model that a round starts from."""

    number: int
    whole: Callable[[], ray.ObjectRef]  # made on demand, since it is seldom needed
    increment: "ray.ObjectRef | None"  # since the round before, if there is one


class Worker:
    """One actor, which is replaced if it dies."""

    def __init__(self, y: str | list[str], sample_weight: str | None) -> None:
        self._labels = y, sample_weight
        self._actor: Any = None
        self._round = -2

    def start(self, current: Round, shard: Shard) -> None:
        if self._actor is None:
            # Actors that reserved every CPU would starve the tasks that read their data.
            actor = ray.remote(Trainer).options(num_cpus=0, scheduling_strategy="SPREAD")
            self._actor, self._round = actor.remote(*self._labels), -2
        in_step = current.increment is not None and self._round == current.number - 1
        update = current.increment if in_step else current.whole()
        self._reply, self._round = self._actor.learn.remote(update, shard), current.number

    def finish(self, current: Round, shard: Shard) -> Reply:
        """A dead actor has reported nothing, so its shard can be learned again."""
        for attempt in range(_ATTEMPTS):
            if attempt:
                self.stop()
                self.start(current, shard)
            try:
                reply: Reply = ray.get(self._reply)
            except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
                cause = error
            else:
                return reply
        raise RuntimeError(
            f"{_ATTEMPTS} workers died on the rows from {shard.first_row} on; the model has what "
            "earlier rounds learned"
        ) from cause

    def stop(self) -> None:
        if self._actor is not None:
            ray.kill(self._actor)
            self._actor = None
