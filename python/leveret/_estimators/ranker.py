"""Ordering candidates that have features of their own, by their relevance or by their cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias, cast, get_args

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
from leveret._evaluation.groups import CostTally, RelevanceTally
from leveret._evaluation.result import Evaluation
from leveret._spec.columns import ColumnChoice
from leveret._spec.learners import BuiltIn, Linear, Network
from leveret._spec.parameters import name_list, one_of, scale
from leveret._spec.planning import Request
from leveret._types import ClassName, Options, Reduction

_Method: TypeAlias = Literal["regression", "classifier", "pairs"]


@dataclass(eq=False, kw_only=True)
class _Arguments:
    group: str | None = None
    shared: Sequence[str] = ()
    method: _Method = "regression"


@dataclass(eq=False, kw_only=True)
class _ArgumentsForCosts(_Arguments):
    cost_scale: float | Literal["auto"] = "auto"


class GroupRanker(Estimator):
    """An estimator whose rows are candidates, in groups."""

    _label_kind = "numbers"
    _reduction: ClassVar[Reduction] = "ldf_regression"  # or another, by `method`
    group: str | None
    shared: Sequence[str]
    method: _Method

    def rank(self, X: Inputs) -> NDArray[np.int64]:
        """Each row's place in its group, from 1 for the best. Ties go to the earlier row."""
        scores, _, sizes = self._predict(X, "scores")
        return group_ranks(scores, np.zeros(0, np.int64) if sizes is None else sizes)

    def decision_function(self, X: Inputs) -> Floats:
        """A score per row; higher is better. It needs no column of groups.

        Under "regression" it is the predicted relevance, or minus the predicted cost.
        """
        return self._fitted().backend.predict(self._single_rows(X), "scores", self._run()).values

    def _ranking_request(self, data: Dataset, options: Options) -> Request:
        if not isinstance(self.learner, Linear | Network | None):
            raise TypeError(
                f"learner is {self.learner!r}; {type(self).__name__} takes only Linear or Network"
            )
        reduction = cast(Reduction, f"ldf_{one_of('method', self.method, get_args(_Method))}")
        request = self._request_for(data, options | {"reduction": reduction})
        # A hidden layer finds the interactions itself, and crossed features only distract it.
        crosses = data.choice.interactions is None and not isinstance(self.learner, Network)
        request.options["features"]["cross_with_candidates"] = crosses * list(data.choice.shared)
        return request.in_unit("cost_scale", options["cost_scale"])

    def _column_choice(self, source: Data | None) -> ColumnChoice:
        group = self.group
        if group is None and source and source.default_labels():
            group = "qid"
        if source and not isinstance(source, VWData) and not (isinstance(group, str) and group):
            raise ValueError(
                f"{type(self).__name__} needs group=, the name of the column of groups"
            )
        shared = name_list("shared", () if self.shared is None else self.shared)
        return super()._column_choice(source)._replace(shared=shared, group=group)


@dataclass(eq=False, repr=False)
class Ranker(GroupRanker, _Arguments):
    """Puts the most relevant rows of each group first, such as the results of a search.

    `y` is a grade of relevance from 0 up, or a click: higher is better. The rows of a group are
    adjacent. They may straddle the batches of one stream, but not two calls. A group has the sample
    weight of its first row.

    Parameters
    ----------
    learner : Linear or Network, optional
        `Linear()` by default.
    group : str
        The column that names each row's group, such as its query.
    shared : sequence of str, default ()
        Columns that describe the group, not the row. Under `Linear` each is crossed with every
        other column, unless `interactions` is given.
    method : {"regression", "classifier", "pairs"}, default "regression"
        Predict the grades; tell the best of a group from the rest; or learn which of each two is
        better, in a time that grows with the square of a group's size.

    Examples
    --------
    >>> import leveret as lv
    >>> results = {"query": [1, 1, 2, 2], "match": [0.1, 0.9, 0.8, 0.3], "clicked": [0, 1, 1, 0]}
    >>> lv.Ranker(group="query").fit(results, "clicked").rank(results)
    array([2, 1, 1, 2])
    """

    __module__ = "leveret"
    learner: BuiltIn | None = None

    def predict(self, X: Inputs) -> Floats:
        """A score per row; higher is more relevant. It needs no column of groups."""
        return self.decision_function(X)

    def evaluate(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> Evaluation:
        """Measure the NDCG, MRR and MAP in one streaming pass, which changes nothing.

        Ties are averaged. Groups with nothing relevant are left out, and counted.
        """
        return RelevanceTally().measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """The NDCG at 10."""
        return self.evaluate(X, y, sample_weight).ndcg_at_k[10]

    def _request(self, data: Dataset, classes: list[ClassName] | None) -> Request:
        return self._ranking_request(data, {"relevance": True, "cost_scale": None})

    def _labels(self, source: Data, y: PerRow, weights: PerRow, model: Backend | None) -> Labels:
        if isinstance(source, VWData):
            raise ValueError(
                "in VW text, candidates have costs and not grades; use CandidateRanker"
            )
        return super()._labels(source, y, weights, model)


@dataclass(eq=False, repr=False)
class CandidateRanker(GroupRanker, _ArgumentsForCosts):
    """Picks the cheapest of a group of candidates: a row is a candidate, and `y` is its cost.

    For clicks or grades, of which more is better, use `Ranker`. Groups are as there, and in VW text
    a group is a block.

    Parameters
    ----------
    learner, group, shared, method
        As for `Ranker`.
    cost_scale : float or "auto", default "auto"
        The unit of cost. "auto" follows the data; 1 is Vowpal Wabbit's arithmetic.

    Examples
    --------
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
    learner: BuiltIn | None = None

    def predict(self, X: Inputs) -> NDArray[np.bool_]:
        """For each row, whether it is its group's choice."""
        return np.asarray(self.rank(X) == 1)

    def evaluate(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> Evaluation:
        """Measure the choices in one streaming pass, which changes nothing. Ties are averaged."""
        return CostTally().measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """Minus the mean cost of the choices, so that higher is better."""
        return -self.evaluate(X, y, sample_weight).mean_cost

    def _request(self, data: Dataset, classes: list[ClassName] | None) -> Request:
        return self._ranking_request(data, {"cost_scale": scale("cost_scale", self.cost_scale)})

    def _labels(self, source: Data, y: PerRow, weights: PerRow, model: Backend | None) -> Labels:
        if source.default_labels() and (y is None or (isinstance(y, str) and y == "label")):
            raise ValueError("SVMlight's labels are grades, of which more is better; use Ranker")
        return super()._labels(source, y, weights, model)
