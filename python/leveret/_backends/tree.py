"""The label tree, which runs wholly in the core."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from leveret._backends import inspection
from leveret._backends.base import Grouping, Run
from leveret._backends.native import NativeBackend
from leveret._backends.progress import Advance, with_progress
from leveret._backends.sets import joined
from leveret._core import NOT_ONLINE, Model
from leveret._data.dataset import Dataset
from leveret._data.labels.scanned import BadRows
from leveret._spec.metadata import chosen_threshold
from leveret._types import Ranked, Scanned, Settings, Summary, Wanted

if TYPE_CHECKING:
    import pyarrow as pa


class TreeBackend(NativeBackend):
    learns_by_passes = False

    def learn(self, data: Dataset, run: Run) -> Summary:
        rows = data.input(self.schema)
        settings: Settings = {
            "threads": run.threads,
            "passes": run.passes,
            "skip_bad": run.skip_bad,
        }
        if run.memory_budget is not None:
            settings["memory_budget"] = run.memory_budget

        def grow(advance: Advance) -> Summary:
            summary = self.model.grow(rows, settings, advance)
            if advance:
                advance(2 * summary.examples)
            return summary

        summary = with_progress(grow, run.verbose, data.total(2))
        self._adopt_layout()
        return summary

    def ranked(
        self, data: Dataset, run: Run, wanted: Wanted, receive: Callable[[Scanned, Ranked], None]
    ) -> BadRows:
        bad = BadRows(skip=run.skip_bad)

        def check(batch: Scanned, ranked: Ranked) -> None:
            bad.check(batch)
            receive(batch, ranked)

        rank = partial(self.model.rank, self._test_input(data), run.threads)
        with_progress(lambda advance: rank(advance, wanted, check), run.verbose, data.total())
        return bad

    def set_facts(self) -> tuple[float, bool]:
        facts = self.model.tree_facts()
        has_lists = (facts and facts.has_sets) or self.metadata().get("lists")
        return chosen_threshold(self.model), bool(has_lists)

    def mergeable(self, method: str) -> Model:
        raise TypeError(NOT_ONLINE)

    def top_features(self, label: object, count: int) -> "pa.Table":
        raise TypeError("a label tree keeps no names of features; use explain on a row")

    def explain(self, row: Dataset, label: object, by: Grouping) -> "pa.Table":
        if label is None:
            parts: list[Ranked] = []
            best: Wanted = {"count": 1, "threshold": None}
            self.ranked(row, Run(1, False, "score"), best, lambda _, part: parts.append(part))
            label = next(iter(self.classes()[joined(parts).numbers]), None)
        return inspection.explain(self.model, row.input(self.schema), label, by_word=by == "word")
