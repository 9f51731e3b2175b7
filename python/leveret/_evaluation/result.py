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
    """What `evaluate` measured. Means are weighted, and figures that do not apply are NaN.

    >>> import leveret as lv
    >>> X, y = ["oak", "elm", "oak"], ["a", "b", "b"]
    >>> result = lv.OneAgainstAll().fit(X[:2], y[:2]).evaluate(X, y)
    >>> round(result.accuracy, 2), result.confusion_matrix.tolist()
    (0.67, [[1.0, 0.0], [1.0, 1.0]])
    """

    __module__ = "leveret"
    rows: int
    """The labelled rows, or groups of candidates."""
    rows_skipped: int = 0
    accuracy: float = math.nan
    """The share of answers that were the label, or as cheap as any."""
    log_loss: float = math.nan
    mean_cost: float = math.nan
    """Without costs, a mistake costs 1."""
    mean_squared_error: float = math.nan
    mean_absolute_error: float = math.nan
    r2: float = math.nan
    _names: tuple[ClassName, ...] = ()
    _pairs: dict[tuple[int, int], float] = field(default_factory=dict)
    _: KW_ONLY
    roc_auc: float = math.nan
    """Of two classes, for the higher one. Of up to 256, the mean of each against the rest."""
    average_precision: float = math.nan
    """Likewise."""
    calibration_error: float = math.nan
    """The mean gap between confidence, which is the highest probability, and accuracy; 15 bins."""
    ndcg: float = math.nan
    """Of a `Ranker`, over whole groups. A row's gain is 2^y - 1."""
    mrr: float = math.nan
    """The mean of one over the rank of the first row that is relevant, or as cheap as any."""
    _probabilities: dict[str, Any] | None = None
    micro_f1: float = math.nan
    """For sets of labels, where `accuracy` is the share of rows whose whole set is right."""
    macro_f1: float = math.nan
    """The mean over the labels that some row has or is given."""
    _at_k: dict[str, dict[int, float]] | None = None
    random_cost: float = math.nan
    """The mean cost of picking a candidate at random, which `mean_cost` should be well below."""
    mean_average_precision: float = math.nan
    """Of a `Ranker`, for which any grade above 0 is relevant."""
    groups_left_out: int | None = None
    """Of a `Ranker`: the groups with nothing relevant. They are not among the `rows`."""

    @property
    def ndcg_at_k(self) -> dict[int, float]:
        """For k of 1, 2, 3, 5, 10 and 20, the NDCG of each group's first k rows."""
        if "ndcg" not in (self._at_k or ()):
            raise AttributeError("this needs the evaluation of a Ranker")
        return self._of_sets("ndcg")

    @property
    def precision_at_k(self) -> dict[int, float]:
        """For k of 1, 3 and 5, the mean share of a row's k best labels that are right."""
        return self._of_sets("precision")

    @property
    def recall_at_k(self) -> dict[int, float]:
        """Likewise, the mean share of a row's labels that are among them, where it has any."""
        return self._of_sets("recall")

    def _of_sets(self, name: str) -> dict[int, float]:
        if self._at_k is None or name not in self._at_k:
            raise AttributeError("this needs the evaluation of a MultiLabel or a LabelTree")
        return dict(self._at_k[name])

    @property
    def top_k_accuracy(self) -> dict[int, float]:
        """For k of 1, 2, 3, 5 and 10, the share of rows whose class is among the k likeliest."""
        return dict(self._detail("top_k_accuracy"))

    @property
    def coverage(self) -> "pa.Table":
        """An Arrow table for deciding when to abstain, in steps of about 5% of the rows.

        Answering only where the confidence reaches `threshold` covers the share `coverage` of
        the rows, with that `accuracy`. The confidence is the highest probability or, for a model of
        costs, the margin between the two best scores of the classes that the row allows.
        """
        return pa.table(self._detail("coverage"))

    @property
    def reliability(self) -> "pa.Table":
        """An Arrow table of the mean confidence, accuracy and weight in each bin of confidence."""
        return pa.table(self._detail("reliability"))

    @property
    def positive_rates(self) -> "pa.Table":
        """For two classes, an Arrow table of ten bins of about equal `weight`.

        Each has the mean `probability` of the second class, and the `rate` at which it was true.
        """
        if "positive_rates" not in (self._probabilities or ()):
            raise AttributeError("this needs a model of two classes, and rows of both")
        return pa.table(self._detail("positive_rates"))

    @property
    def by_threshold(self) -> "pa.Table":
        """For two classes, an Arrow table for choosing a `threshold`, from the highest down.

        Giving the second class to the rows whose probability reaches the `threshold` has that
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
        """The model's classes, then any that only a cost matrix or the evaluated data has."""
        return class_array(self._names)

    @property
    def confusion_matrix(self) -> NDArray[np.float64]:
        """The weight of rows by true and predicted class. With costs, the cheapest is true."""
        matrix = np.zeros((len(self._names),) * 2)
        for pair, weight in self._of_classes().items():
            matrix[pair] = weight
        return matrix

    @property
    def confusions(self) -> "pa.Table":
        """An Arrow table of the true and predicted class and the weight of mistakes, most first."""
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
        """An Arrow table of class, support, precision, recall and f1."""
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
        if self._at_k is not None and not self._pairs:
            raise AttributeError("this needs one label for each row, and is not measured for sets")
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
