"""Choosing among candidates that have features of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, cast, get_args

import numpy as np
from numpy.typing import NDArray

from leveret._backends.base import Backend
from leveret._backends.decisions import group_ranks
from leveret._data.arrays import Floats
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import Labels, PerRow
from leveret._data.sources.recognition import Inputs
from leveret._data.sources.tables import Data, VWData
from leveret._estimators.base import Estimator
from leveret._evaluation.result import Evaluation
from leveret._evaluation.tallies import GroupTally
from leveret._spec.columns import ColumnChoice
from leveret._spec.learners import BuiltIn
from leveret._spec.parameters import name_list, one_of, scale
from leveret._spec.planning import Request
from leveret._types import ClassName, Reduction

_Method: TypeAlias = Literal["regression", "classifier", "pairs"]


@dataclass(eq=False, kw_only=True)
class _Arguments:
    group: str | None = None
    shared: Sequence[str] = ()
    method: _Method = "regression"
    cost_scale: float | Literal["auto"] = "auto"


@dataclass(eq=False, repr=False)
class CandidateRanker(Estimator, _Arguments):
    """Picks the cheapest of a group of candidates: a row is a candidate, and `y` is its cost.

    The rows of a group are adjacent. They may straddle the batches of one stream, but not two
    calls. A group has the sample weight of its first row. In VW text a group is a block.

    Args:
        learner: `Linear()` by default, or `Network()`.
        group: The column that names each row's group.
        shared: Columns that describe the group, not the candidate. Unless `interactions` is
            given, each is crossed with every other column.
        method: "regression" predicts costs; "classifier" tells the cheapest from the rest;
            "pairs" learns which of each two is cheaper.
        cost_scale: The unit of cost. "auto" follows the data; 1 is Vowpal Wabbit's arithmetic.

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

    __module__ = "leveret"
    _label_kind = "numbers"
    _reduction = "ldf_regression"  # or another, by `method`
    learner: BuiltIn | None = None

    def predict(self, X: Inputs) -> NDArray[np.bool_]:
        """For each row, whether it is its group's choice."""
        return np.asarray(self.rank(X) == 1)

    def rank(self, X: Inputs) -> NDArray[np.int64]:
        """Each row's place in its group, from 1 for the best. Ties go to the earlier row."""
        scores, _, sizes = self._predict(X, "scores")
        return group_ranks(scores, np.zeros(0, np.int64) if sizes is None else sizes)

    def decision_function(self, X: Inputs) -> Floats:
        """A score per row; higher is better. Under "regression" it is minus the predicted cost."""
        return self._predict(X, "scores").values

    def evaluate(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> Evaluation:
        """Measure the choices in one streaming pass, which changes nothing. Ties are averaged."""
        return GroupTally().measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """Minus the mean cost of the choices, so that higher is better."""
        return -self.evaluate(X, y, sample_weight).mean_cost

    def _request(self, data: Dataset, classes: list[ClassName] | None) -> Request:
        if self.learner is not None and not isinstance(self.learner, BuiltIn):
            raise TypeError(
                f"learner is {self.learner!r}; CandidateRanker takes only Linear or Network"
            )
        reduction = cast(Reduction, f"ldf_{one_of('method', self.method, get_args(_Method))}")
        unit = scale("cost_scale", self.cost_scale)
        request = self._request_for(data, {"reduction": reduction, "cost_scale": unit})
        return request.in_unit("cost_scale", unit)

    def _labels(self, source: Data, y: PerRow, weights: PerRow, model: Backend | None) -> Labels:
        # SVMlight's labels are grades, of which more is better. Its reader also gives their costs.
        if source.default_labels() and (y is None or (isinstance(y, str) and y == "label")):
            y = "cost"
        return super()._labels(source, y, weights, model)

    def _column_choice(self, source: Data | None) -> ColumnChoice:
        group = self.group or ("qid" if source and source.default_labels() else None)
        if source and not isinstance(source, VWData) and not (isinstance(group, str) and group):
            raise ValueError("CandidateRanker needs group=, the name of the column of groups")
        shared = name_list("shared", () if self.shared is None else self.shared)
        return super()._column_choice(source)._replace(shared=shared, group=group)
