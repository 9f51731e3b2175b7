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
        """Rank the rows within each group.

        Parameters
        ----------
        X : table, path or stream
            The rows with their `group` column. The rows of a group must be adjacent.

        Returns
        -------
        numpy.ndarray of shape (n_rows,)
            Each row's rank in its group, from 1 for the best. In a tie the earlier row ranks first.
        """
        scores, _, sizes = self._predict(X, "scores")
        return group_ranks(scores, np.zeros(0, np.int64) if sizes is None else sizes)

    def decision_function(self, X: Inputs) -> Floats:
        """Compute a score for each row, where higher is better.

        Parameters
        ----------
        X : table, path or stream
            The rows. They do not need the `group` column.

        Returns
        -------
        numpy.ndarray of shape (n_rows,)
            With `method="regression"`, the predicted relevance, or minus the predicted cost.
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
    """Learning-to-rank model that puts the most relevant rows of each group first.

    A group is, for example, the results of one search. `y` is a click (0 or 1) or a relevance grade
    from 0 up, where higher is better. For costs, use `CandidateRanker`.

    The rows of a group must be adjacent. They may span the batches of one stream, but not two
    calls. A group has the sample weight of its first row.

    Parameters
    ----------
    learner : Linear or Network, optional
        What scores the rows, by default `Linear()`. A `Network` finds interactions by itself.
    group : str, optional
        The column that names each row's group, such as its query. A table needs it, whereas an
        SVMlight file has its `qid` and VW text has its blocks.
    shared : list of str, default ()
        Columns that describe the whole group, such as the user. Alone they cannot change the order,
        so `Linear` crosses them with the other columns, unless you give `interactions`.
    method : {"regression", "classifier", "pairs"}, default "regression"
        "regression" predicts each row's target. "classifier" tells a group's best row from the
        rest. "pairs" learns which of two rows is better, in time quadratic in the group's size.
    features : list of str or dict, optional
        The columns to learn from, as names or as a dict such as `{"title": Text(), "age": None}`,
        where `None` infers the encoding. By default, all but labels, weights and identifiers.
    exclude : list of str, optional
        Columns to leave out, such as those that are not known when you predict.
    overrides : dict, optional
        Encodings for some columns, such as `{"zip": Category()}`. The others are still inferred.
    interactions : list of tuple of str, optional
        Columns to cross, such as `[("text", "plan")]`, where the effect of one depends on another.
    bits : int, optional
        Features are hashed into `2**bits` slots per class; fewer slots mean more collisions. The
        default is usually 22 to 28. Memory grows with the features seen, not with the slots.
    passes : int or "auto", default "auto"
        The number of passes (epochs) that `fit` makes. "auto" makes one over a large table, and
        over a smaller one as many as help.
    shuffle : bool, default True
        Whether `fit` shuffles the rows. Turn it off to learn them in the given order.
    time : None
        This estimator does not support validation in time order, so leave it unset.
    threads : int, optional
        The number of threads, by default one per core. The model does not depend on it.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        The seed for shuffling, sampling and breaking ties. `None` acts as 0, so runs repeat.
    on_error : {"raise", "skip"}, default "raise"
        Whether a bad row in training or evaluation raises `DataError`, or is skipped and counted.
    keep_names : bool, default False
        Whether to keep feature names, which `top_features` and `weights` show. It slows training.
    verbose : bool, optional
        Whether to show a progress bar. By default, only long work on a terminal shows one.

    Attributes
    ----------
    learner_ : learner or None
        The learner with all its defaults filled in, or `None` for `LabelTree`.
    columns_ : dict
        The encoding of each column, or `None` for a column that was left out.
    n_features_in_ : int
        The number of columns that the model reads.
    feature_names_in_ : numpy.ndarray
        The names of those columns, if the model was trained on a table.
    feature_importances_ : numpy.ndarray
        How much each of those columns moves the score, as shares that add up to 1.
    rows_learned_ : int
        The number of rows learned, or for a ranker the number of groups.
    rows_skipped_ : int
        The number of bad rows that `on_error="skip"` left out of training.
    progressive_loss_ : float
        The mean loss on each row just before it was learned; NaN unless the learner is online.
    recent_loss_ : float
        The progressive loss over about the latest 1,000 rows.
    loss_name_ : str
        The name of the loss that `progressive_loss_` and `recent_loss_` measure.
    history_ : list of dict
        The validation loss by pass, if `fit` held out rows or had an `eval_set`.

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
        """Predict a relevance score for each row.

        Parameters
        ----------
        X : table, path or stream
            The rows. They do not need the `group` column.

        Returns
        -------
        numpy.ndarray of shape (n_rows,)
            The scores, where higher is more relevant. `rank` turns them into ranks within groups.
        """
        return self.decision_function(X)

    def evaluate(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> Evaluation:
        """Measure the ranking of graded rows, in one pass and without training the model.

        The measures are averaged over the orders of tied rows. Groups without a relevant row are
        left out, and counted in `groups_left_out`.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        y : str, list of str or array-like, optional
            The targets or the names of their columns, as for `fit`.
        sample_weight : str or array-like, optional
            A weight per row, or the name of a column of weights. By default every row weighs 1.

        Returns
        -------
        Evaluation
            The NDCG, the mean reciprocal rank and the mean average precision.
        """
        return RelevanceTally().measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """Compute the normalised discounted cumulative gain (NDCG) of each group's top 10 rows.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        y : str, list of str or array-like, optional
            The targets or the names of their columns, as for `fit`.
        sample_weight : str or array-like, optional
            A weight per row, or the name of a column of weights. By default every row weighs 1.

        Returns
        -------
        float
            The mean over the groups that have a relevant row. The best order scores 1.
        """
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
    """Model that picks the cheapest candidate of each group.

    Each row is a candidate with its own features, such as a route or an offer, and `y` is its cost.
    For clicks or grades, where higher is better, use `Ranker`.

    The rows of a group must be adjacent. They may span the batches of one stream, but not two
    calls. A group has the sample weight of its first row.

    Parameters
    ----------
    learner : Linear or Network, optional
        What scores the rows, by default `Linear()`. A `Network` finds interactions by itself.
    group : str, optional
        The column that names each row's group, such as its query. A table needs it, whereas an
        SVMlight file has its `qid` and VW text has its blocks.
    shared : list of str, default ()
        Columns that describe the whole group, such as the user. Alone they cannot change the order,
        so `Linear` crosses them with the other columns, unless you give `interactions`.
    method : {"regression", "classifier", "pairs"}, default "regression"
        "regression" predicts each row's target. "classifier" tells a group's best row from the
        rest. "pairs" learns which of two rows is better, in time quadratic in the group's size.
    cost_scale : float or "auto", default "auto"
        The unit in which costs are learned. "auto" measures it, so that cents and euros give the
        same decisions. Use 1 to reproduce Vowpal Wabbit.
    features : list of str or dict, optional
        The columns to learn from, as names or as a dict such as `{"title": Text(), "age": None}`,
        where `None` infers the encoding. By default, all but labels, weights and identifiers.
    exclude : list of str, optional
        Columns to leave out, such as those that are not known when you predict.
    overrides : dict, optional
        Encodings for some columns, such as `{"zip": Category()}`. The others are still inferred.
    interactions : list of tuple of str, optional
        Columns to cross, such as `[("text", "plan")]`, where the effect of one depends on another.
    bits : int, optional
        Features are hashed into `2**bits` slots per class; fewer slots mean more collisions. The
        default is usually 22 to 28. Memory grows with the features seen, not with the slots.
    passes : int or "auto", default "auto"
        The number of passes (epochs) that `fit` makes. "auto" makes one over a large table, and
        over a smaller one as many as help.
    shuffle : bool, default True
        Whether `fit` shuffles the rows. Turn it off to learn them in the given order.
    time : None
        This estimator does not support validation in time order, so leave it unset.
    threads : int, optional
        The number of threads, by default one per core. The model does not depend on it.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        The seed for shuffling, sampling and breaking ties. `None` acts as 0, so runs repeat.
    on_error : {"raise", "skip"}, default "raise"
        Whether a bad row in training or evaluation raises `DataError`, or is skipped and counted.
    keep_names : bool, default False
        Whether to keep feature names, which `top_features` and `weights` show. It slows training.
    verbose : bool, optional
        Whether to show a progress bar. By default, only long work on a terminal shows one.

    Attributes
    ----------
    learner_ : learner or None
        The learner with all its defaults filled in, or `None` for `LabelTree`.
    columns_ : dict
        The encoding of each column, or `None` for a column that was left out.
    n_features_in_ : int
        The number of columns that the model reads.
    feature_names_in_ : numpy.ndarray
        The names of those columns, if the model was trained on a table.
    feature_importances_ : numpy.ndarray
        How much each of those columns moves the score, as shares that add up to 1.
    rows_learned_ : int
        The number of rows learned, or for a ranker the number of groups.
    rows_skipped_ : int
        The number of bad rows that `on_error="skip"` left out of training.
    progressive_loss_ : float
        The mean loss on each row just before it was learned; NaN unless the learner is online.
    recent_loss_ : float
        The progressive loss over about the latest 1,000 rows.
    loss_name_ : str
        The name of the loss that `progressive_loss_` and `recent_loss_` measure.
    history_ : list of dict
        The validation loss by pass, if `fit` held out rows or had an `eval_set`.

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
        """Choose one candidate from each group.

        Parameters
        ----------
        X : table, path or stream
            The rows with their `group` column. The rows of a group must be adjacent.

        Returns
        -------
        numpy.ndarray of shape (n_rows,)
            `True` for the chosen row of each group, and `False` for the others.
        """
        return np.asarray(self.rank(X) == 1)

    def evaluate(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> Evaluation:
        """Measure the choices on rows with known costs, in one pass and without training.

        The measures are averaged over the orders of tied candidates.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        y : str, list of str or array-like, optional
            The targets or the names of their columns, as for `fit`.
        sample_weight : str or array-like, optional
            A weight per row, or the name of a column of weights. By default every row weighs 1.

        Returns
        -------
        Evaluation
            The `mean_cost` of the choices, the `random_cost` to compare it with, `accuracy` and
            `mrr`.
        """
        return CostTally().measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """Compute minus the mean cost, so that higher is better.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        y : str, list of str or array-like, optional
            The targets or the names of their columns, as for `fit`.
        sample_weight : str or array-like, optional
            A weight per row, or the name of a column of weights. By default every row weighs 1.

        Returns
        -------
        float
            Minus the weighted mean cost of the candidates that the model chooses.
        """
        return -self.evaluate(X, y, sample_weight).mean_cost

    def _request(self, data: Dataset, classes: list[ClassName] | None) -> Request:
        return self._ranking_request(data, {"cost_scale": scale("cost_scale", self.cost_scale)})

    def _labels(self, source: Data, y: PerRow, weights: PerRow, model: Backend | None) -> Labels:
        if source.default_labels() and (y is None or (isinstance(y, str) and y == "label")):
            raise ValueError("SVMlight's labels are grades, of which more is better; use Ranker")
        return super()._labels(source, y, weights, model)
