"""Choosing among candidates that have features of their own."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from leveret._data import Data, VWData
from leveret._engine import Engine
from leveret._estimator import Estimator, Features, Interactions, OnError, Passes
from leveret._evaluation import Evaluation, GroupTally, group_ranks, scan
from leveret._inputs import TableInput, TextInput
from leveret._labels import Labels
from leveret._learners import Linear
from leveret._parameters import one_of, scale
from leveret._setup import name_list


class CandidateRanker(Estimator):
    """Picks the cheapest of a group of candidates: a row is a candidate, and `y` is its cost.

    The rows of a group are adjacent. They may straddle the batches of one stream, but not two
    calls. A group has the sample weight of its first row. In VW text a group is a block.

    Args:
        learner: `Linear()`.
        group: The column that names each row's group.
        shared: Columns that describe the group, not the candidate. Unless `interactions` is
            given, each is crossed with every other column.
        method: "regression" predicts costs; "classifier" tells the cheapest from the rest;
            "pairs" learns which of each two is cheaper.
        cost_scale: The unit of cost. "auto" follows the data; 1 is Vowpal Wabbit's arithmetic.

    The arguments of every estimator apply.

    >>> import leveret as lv
    >>> offers = {
    ...     "visit": [1, 1, 2, 2],
    ...     "weather": ["cold", "cold", "hot", "hot"],
    ...     "dish": ["soup", "ice", "soup", "ice"],
    ...     "cost": [0, 1, 1, 0],
    ... }
    >>> lv.CandidateRanker(group="visit", shared=["weather"]).fit(offers, "cost").predict(offers)
    array([ True, False, False,  True])
    """

    _label_kind = "numbers"
    _has_groups = True
    group: str | None
    shared: Sequence[str]
    method: Literal["regression", "classifier", "pairs"]
    cost_scale: float | Literal["auto"]

    def __init__(
        self,
        learner: Linear | None = None,
        *,
        group: str | None = None,
        shared: Sequence[str] = (),
        method: Literal["regression", "classifier", "pairs"] = "regression",
        cost_scale: float | Literal["auto"] = "auto",
        features: Features = None,
        interactions: Interactions = None,
        bits: int | None = None,
        passes: Passes = "auto",
        shuffle: bool = True,
        threads: int | None = None,
        random_state: int | None = None,
        on_error: OnError = "raise",
        keep_names: bool = False,
        verbose: bool | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def predict(self, X: Any) -> NDArray[np.bool_]:
        """For each row, whether it is its group's choice."""
        chosen: NDArray[np.bool_] = self.rank(X) == 1
        return chosen

    def rank(self, X: Any) -> NDArray[np.int64]:
        """Each row's place in its group, from 1 for the best. Ties go to the earlier row."""
        scores, _, sizes = self._predict(X, "scores")
        return group_ranks(scores, np.zeros(0, np.int64) if sizes is None else sizes)

    def decision_function(self, X: Any) -> NDArray[Any]:
        """A score per row; higher is better. Under "regression" it is minus the predicted cost."""
        return self._predict(X, "scores")[0]

    def evaluate(self, X: Any, y: Any = None, sample_weight: Any = None) -> Evaluation:
        """Measure the choices in one streaming pass, which changes nothing."""
        tally = GroupTally()
        return tally.result(scan(self, X, y, sample_weight, tally.add))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the mean cost of the choices, so that higher is better."""
        return -self.evaluate(X, y, sample_weight).mean_cost

    def _own_options(self) -> dict[str, Any]:
        if self.learner is not None and not isinstance(self.learner, Linear):
            raise TypeError(f"learner is {self.learner!r}; CandidateRanker takes only Linear")
        method = one_of("method", self.method, ("regression", "classifier", "pairs"))
        return {"reduction": {"ldf": method}, "cost_scale": scale("cost_scale", self.cost_scale)}

    def _group_column(self) -> str | None:
        return self.group

    def _shared_columns(self) -> list[str]:
        return name_list("shared", () if self.shared is None else self.shared)

    def _input(
        self, engine: Engine, data: Data, labels: Labels | None = None, *, shuffle: bool = False
    ) -> TextInput | TableInput:
        if not isinstance(data, VWData) and not (isinstance(self.group, str) and self.group):
            raise ValueError("CandidateRanker needs group=, the name of the column of groups")
        return super()._input(engine, data, labels, shuffle=shuffle)
