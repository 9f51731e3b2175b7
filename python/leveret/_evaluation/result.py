"""The figures of an evaluation."""

import math
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leveret._data.arrays import ClassArray
from leveret._data.labels.recognition import class_array
from leveret._data.lazy_arrow import pa
from leveret._spec import html
from leveret._types import ClassName


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The measures that an estimator's `evaluate` method returns.

    Means are weighted by `sample_weight`. A number that does not apply to the model is NaN. The
    properties give more detail, such as `per_class` and `by_threshold`, and most of them raise
    `AttributeError` if they do not apply.

    Attributes
    ----------
    rows : int
        The number of labelled rows, or for a ranker the number of groups.
    rows_skipped : int
        The number of bad rows that `on_error="skip"` left out.
    accuracy : float
        The share of predictions that were the true class or, with costs, a cheapest choice. For
        sets of labels, it is the share of rows whose whole set was right.
    log_loss : float
        The mean of minus the natural logarithm of the probability given to the true class.
    mean_cost : float
        The mean cost of the predictions. Without costs, a mistake costs 1.
    mean_squared_error : float
        The mean squared error of a `Regressor`.
    mean_absolute_error : float
        The mean absolute error of a `Regressor`.
    r2 : float
        The coefficient of determination of a `Regressor`, R².
    roc_auc : float
        The area under the ROC curve, good to about three decimals. With two classes the second is
        positive. With up to 256, it is the mean over each class against the rest.
    average_precision : float
        The area under the precision-recall curve, for the same classes as `roc_auc`.
    calibration_error : float
        The expected calibration error: the mean gap between the highest probability and the
        accuracy, over 15 bins of that probability.
    ndcg : float
        The normalised discounted cumulative gain of a `Ranker` over whole groups. A row with the
        grade y has the gain `2**y - 1`.
    mrr : float
        The mean reciprocal rank of each group's first relevant row, or first cheapest candidate.
    micro_f1 : float
        For sets of labels, the F1 score over all pairs of row and label.
    macro_f1 : float
        For sets of labels, the mean F1 score of the labels that are true or predicted for some row.
    random_cost : float
        For a `CandidateRanker`, the mean cost of choosing at random, as a baseline for `mean_cost`.
    mean_average_precision : float
        The mean average precision of a `Ranker`, where any grade above 0 is relevant.
    groups_left_out : int or None
        For a `Ranker`, the number of groups without a relevant row. They do not count in `rows`.

    Examples
    --------
    >>> import leveret as lv
    >>> X, y = ["oak", "elm", "oak"], ["a", "b", "b"]
    >>> result = lv.OneAgainstAll().fit(X[:2], y[:2]).evaluate(X, y)
    >>> round(result.accuracy, 2), result.confusion_matrix.tolist()
    (0.67, [[1.0, 0.0], [1.0, 1.0]])
    """

    __module__ = "leveret"
    rows: int
    rows_skipped: int = 0
    accuracy: float = math.nan
    log_loss: float = math.nan
    mean_cost: float = math.nan
    mean_squared_error: float = math.nan
    mean_absolute_error: float = math.nan
    r2: float = math.nan
    _names: tuple[ClassName, ...] = ()
    _pairs: dict[tuple[int, int], float] = field(default_factory=dict)
    _: KW_ONLY
    roc_auc: float = math.nan
    average_precision: float = math.nan
    calibration_error: float = math.nan
    ndcg: float = math.nan
    mrr: float = math.nan
    _probabilities: dict[str, Any] | None = None
    micro_f1: float = math.nan
    macro_f1: float = math.nan
    _at_k: dict[str, dict[int, float]] | None = None
    random_cost: float = math.nan
    mean_average_precision: float = math.nan
    groups_left_out: int | None = None

    @property
    def ndcg_at_k(self) -> dict[int, float]:
        """The NDCG of each group's top k rows, as a dict for k of 1, 2, 3, 5, 10 and 20."""
        if "ndcg" not in (self._at_k or ()):
            raise AttributeError("this needs the evaluation of a Ranker")
        return self._of_sets("ndcg")

    @property
    def precision_at_k(self) -> dict[int, float]:
        """The mean share of a row's top k labels that are true, as a dict for k of 1, 3 and 5."""
        return self._of_sets("precision")

    @property
    def recall_at_k(self) -> dict[int, float]:
        """The mean share of a row's true labels that are in its top k, as a dict by k.

        The keys are 1, 3 and 5. Rows without any label are left out.
        """
        return self._of_sets("recall")

    def _of_sets(self, name: str) -> dict[int, float]:
        if self._at_k is None or name not in self._at_k:
            raise AttributeError("this needs the evaluation of a MultiLabel or a LabelTree")
        return dict(self._at_k[name])

    @property
    def top_k_accuracy(self) -> dict[int, float]:
        """The share of rows whose true class is among the k likeliest, as a dict by k.

        The keys are 1, 2, 3, 5 and 10.
        """
        return dict(self._detail("top_k_accuracy"))

    @property
    def coverage(self) -> "pa.Table":
        """An Arrow table for deciding when to abstain, in steps of about 5% of the rows.

        If you answer only where the confidence reaches `threshold`, you answer the share `coverage`
        of the rows, with that `accuracy`. The confidence is the highest probability. For a
        cost-sensitive model it is the margin between the two best scores of the allowed classes.
        """
        return pa.table(self._detail("coverage"))

    @property
    def reliability(self) -> "pa.Table":
        """An Arrow table that shows how well the probabilities are calibrated.

        Rows are binned by their highest probability. Each bin has the mean of that probability as
        `confidence`, its `accuracy`, and the total `weight` of its rows.
        """
        return pa.table(self._detail("reliability"))

    @property
    def positive_rates(self) -> "pa.Table":
        """For two classes, an Arrow table that compares probabilities with observed rates.

        It has up to ten bins of about equal `weight`. Each has the mean predicted `probability` of
        the second class, and the `rate` at which that class was true.
        """
        if "positive_rates" not in (self._probabilities or ()):
            raise AttributeError("this needs a model of two classes, and rows of both")
        return pa.table(self._detail("positive_rates"))

    @property
    def by_threshold(self) -> "pa.Table":
        """For two classes, an Arrow table for choosing a threshold, from the highest down.

        Predicting the second class wherever its probability reaches `threshold` gives that
        `precision`, `recall`, `f1` and `false_positive_rate`.
        """
        if "by_threshold" not in (self._probabilities or ()):
            raise AttributeError("this needs a model of two classes, and rows of both")
        return pa.table(self._detail("by_threshold"))

    def _detail(self, name: str) -> Any:
        if self._probabilities is None or name not in self._probabilities:
            raise AttributeError(
                "this needs the evaluation of a model that gives one class with its probability"
            )
        return self._probabilities[name]

    @property
    def classes(self) -> ClassArray:
        """The classes in the order of `confusion_matrix`.

        The model's classes come first, and then any that only a cost matrix or the data has.
        """
        return class_array(self._names)

    @property
    def confusion_matrix(self) -> NDArray[np.float64]:
        """An array that counts rows by true class (row) and predicted class (column).

        The counts are weighted, and in the order of `classes`. With a cost per class, the cheapest
        class counts as the true one.
        """
        matrix = np.zeros((len(self._names),) * 2)
        for pair, weight in self._of_classes().items():
            matrix[pair] = weight
        return matrix

    @property
    def confusions(self) -> "pa.Table":
        """An Arrow table of the mistakes, with the most frequent first.

        Its columns are the `true` class, the `predicted` class and the total `weight` of such rows.
        """
        pairs = [pair for pair in self._of_classes() if pair[0] != pair[1]]
        pairs, names = sorted(pairs, key=lambda pair: (-self._pairs[pair], pair)), self._column()
        true, predicted = ([names[pair[side]] for pair in pairs] for side in (0, 1))
        weights = [self._pairs[pair] for pair in pairs]
        return pa.table({"true": true, "predicted": predicted, "weight": weights})

    def _column(self) -> list[ClassName]:
        mixed = len({type(name) for name in self._names}) > 1
        return [str(name) if mixed else name for name in self._names]

    @property
    def per_class(self) -> "pa.Table":
        """An Arrow table of each `class` with its `support`, `precision`, `recall` and `f1`."""
        support, predicted, right = np.zeros((3, len(self._names)))
        for (true, answer), weight in self._of_classes().items():
            support[true] += weight
            predicted[answer] += weight
            right[true] += weight * (true == answer)
        with np.errstate(invalid="ignore"):
            return pa.table(
                {
                    "class": self._column(),
                    "support": support,
                    "precision": right / predicted,
                    "recall": right / support,
                    "f1": 2 * right / (support + predicted),
                }
            )

    def _of_classes(self) -> dict[tuple[int, int], float]:
        if not self._names:
            raise AttributeError(
                "this needs the evaluation of a model that gives each row one class"
            )
        return self._pairs

    def __repr__(self) -> str:
        shown = [f"{name}={round(value, 4)}" for name, value in figures_of(self).items()]
        return f"Evaluation({', '.join(shown)})"

    def _repr_html_(self) -> str:
        tables = [html.table(("Measure", "Value"), list(figures_of(self).items()))]
        if self._pairs:
            classes = self.per_class.sort_by([("support", "descending")])
            rows = list(zip(*classes.to_pydict().values(), strict=True))
            tables.append(html.table([name.capitalize() for name in classes.column_names], rows))
        return html.view("Evaluation", *tables)


def figures_of(result: Evaluation) -> dict[str, float]:
    """The numbers by which to judge a model, by name."""
    figures = {own.name: getattr(result, own.name) for own in fields(result) if own.name[0] != "_"}
    if not math.isnan(result.random_cost):
        # These two are near 1 for any model if most candidates are as cheap as any.
        del figures["accuracy"], figures["mrr"]
    if result.groups_left_out is None:
        del figures["groups_left_out"]
    else:
        figures = {"rows": result.rows, "ndcg_at_10": result.ndcg_at_k[10]} | figures
    return {name: value for name, value in figures.items() if not math.isnan(value)}
