"""The driver of distributed training: passes, rounds, and recovery when a node is lost."""

from contextlib import closing
from copy import deepcopy
from pathlib import Path

from leveret._distributed import tasks
from leveret._distributed.checkpoint import Checkpoint, Progress
from leveret._distributed.engine import Engine, LostError, Reference
from leveret._distributed.rounds import start_round
from leveret._distributed.schedule import Schedule
from leveret._distributed.shards import Reader, Shard
from leveret._distributed.shuffle import Shuffle
from leveret._distributed.supply import Picks, Supply
from leveret._distributed.tasks import Labels, Packed, Result, pack, unpack
from leveret._errors import DataError
from leveret._estimators.base import Estimator, seed_of
from leveret._estimators.fitting import (
    FEWEST_ROWS_FOR_THRESHOLD,
    FOLDS_FOR_THRESHOLD,
    ROWS_FOR_THRESHOLD,
)
from leveret._spec.parameters import switch
from leveret._spec.warnings import warn

_MOST_LOSSES = 3  # in a row, with no round completed between them
_ROWS_MEASURED = 1000  # for the mean size of a row


class Job:
    """The driver keeps the last merged model, still pickled, so a lost node costs one round."""

    def __init__(
        self, engine: Engine, model: Estimator, labels: Labels, schedule: Schedule
    ) -> None:
        self._engine, self._model, self._labels, self._schedule = engine, model, labels, schedule
        self._passes = model._pass_count() or 1  # noqa: SLF001
        self._group: str | None = getattr(model, "group", None)
        self._supply = Supply(engine, self._shuffle())
        self._progress, self._warned = Progress(), set[str]()
        self._merged: Packed | None = None
        self._checkpoint: Checkpoint | None = None

    def run(self, *, warm_start: bool, checkpoint: Path | None) -> None:
        """Whatever happens, the model ends with the last round that was merged."""
        if warm_start and self._model.__sklearn_is_fitted__():
            self._merged = self._for_workers(self._model)
        if checkpoint is not None:
            self._checkpoint = Checkpoint(checkpoint, self._model, self._labels)
            if found := self._checkpoint.read():
                self._merged, self._progress = self._for_workers(found[0]), found[1]
        try:
            self._make_passes()
        finally:
            if self._merged is not None:
                self._model._trained = unpack(self._merged)._trained  # noqa: SLF001
        self._save(None)

    def _shuffle(self) -> Shuffle | None:
        model = self._model
        if not switch("shuffle", model.shuffle):
            return None
        # Drawing from the user's generator would change the seed that the workers draw from it.
        return Shuffle(seed_of(deepcopy(model.random_state)), self._group)

    def _make_passes(self) -> None:
        losses, reached = 0, 0
        while self._progress.passes < self._passes:
            try:
                self._make_remaining_passes()
            except LostError as error:
                losses = 1 if self._progress.learned > reached else losses + 1
                reached = self._progress.learned
                if losses == _MOST_LOSSES:
                    raise RuntimeError(
                        f"the rows from {self._progress.row} on were lost {losses} times; the "
                        "model has what earlier rounds learned"
                    ) from error.__cause__

    def _make_remaining_passes(self) -> None:
        picks = self._supply.start(with_sample=self._merged is None)
        while self._progress.passes < self._passes:
            # Closed explicitly, since a traceback would keep Ray's iterator running.
            with closing(Reader(self._engine, self._supply.blocks(), self._group)) as rows:
                self._make_pass(rows, picks)

    def _make_pass(self, rows: Reader, picks: Picks | None) -> None:
        engine, schedule = self._engine, self._schedule
        row_bytes = self._check_order(rows.peek(_ROWS_MEASURED))
        at_hand, held_out = rows.read_ahead(ROWS_FOR_THRESHOLD * FOLDS_FOR_THRESHOLD), None
        if (
            getattr(self._model, "threshold", None) == "auto"
            and at_hand >= FEWEST_ROWS_FOR_THRESHOLD
        ):
            held_out = rows.take(at_hand // FOLDS_FOR_THRESHOLD)
        rows.skip_to(self._progress.row)
        while self._merged is None:
            self._begin(rows, picks)

        def wanted(learned: int) -> int:
            return schedule.workers * schedule.each(learned, row_bytes)

        while shares := schedule.shares(rows.read_ahead(wanted(self._progress.learned))):
            done, first = self._progress, rows.position
            shards = [shard for shard in map(rows.take, shares) if shard.blocks]
            pending = start_round(engine, self._merged, self._labels, done.passes, shards)
            # While the workers learn and merge:
            self._save(done)
            rows.read_ahead(wanted(done.learned + rows.position - first))
            self._accept(pending, first, rows.position)
        if held_out and self._progress.passes + 1 == self._passes:
            model = engine.put(self._merged)
            span, blocks = held_out
            self._accept(engine.submit(tasks.finish, model, self._labels, span, *blocks), 0, 0)
        self._progress = Progress(self._progress.passes + 1, 0, self._progress.learned)

    def _check_order(self, first: Shard) -> int:
        """Restarts the pass if the order of the rows has changed. Returns the bytes per row."""
        if not first.blocks:
            if self._merged is None:
                raise DataError("the dataset has no rows; training needs at least one")
            return 1
        digest, row_bytes = self._engine.ask(tasks.fingerprint, first.span, *first.blocks)
        if self._progress.row and digest != self._progress.digest:
            warn(
                "the dataset starts with other rows than when this pass began, so the pass starts "
                "over, with the model as it is; give any shuffle in the dataset a seed, and a "
                "FileShuffleConfig also reseed_after_execution=False"
            )
            self._progress = self._progress._replace(row=0)
        self._progress = self._progress._replace(digest=digest)
        return row_bytes

    def _begin(self, rows: Reader, picks: Picks | None) -> None:
        first, (span, blocks) = rows.position, rows.take(self._schedule.alone())
        if not (blocks and picks and picks.pieces):
            raise DataError("the dataset has no rows that can be learned")
        fresh = self._for_workers(None)
        pending = self._engine.submit(
            tasks.begin, fresh, self._labels, picks.total, span, *blocks, *picks.pieces
        )
        self._accept(pending, first, rows.position)

    def _accept(self, pending: Reference[Result], first: int, end: int) -> None:
        merged, warnings, error = self._engine.get(pending)
        if error:
            raise error
        done = self._progress
        self._merged = merged
        self._progress = done._replace(row=end, learned=done.learned + end - first)
        for text in warnings:
            if text not in self._warned:
                self._warned.add(text)
                warn(text)

    def _save(self, progress: Progress | None) -> None:
        if self._checkpoint and self._merged is not None:
            self._checkpoint.write(self._merged, progress)

    def _for_workers(self, trained: Estimator | None) -> Packed:
        model = type(self._model)(**self._model.get_params(deep=False))
        if trained is not None:
            model._trained = trained._trained  # noqa: SLF001
        return pack(model.set_params(threads=model.threads or 1, verbose=False))
