"""What every estimator can tell about its trained model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from leveret._backends import inspection, losses, reasons
from leveret._backends.native import NativeBackend
from leveret._data.arrays import Floats
from leveret._data.dataset import Dataset
from leveret._data.lazy_arrow import pa
from leveret._data.sources.recognition import Inputs
from leveret._estimators.contract import Contract
from leveret._estimators.trained import Trained
from leveret._spec import html
from leveret._spec.columns import ColumnChoice, ColumnSpec, specs_of
from leveret._spec.learners import Learner
from leveret._spec.notes import Pass
from leveret._spec.parameters import one_of, whole

Grouping: TypeAlias = Literal["feature", "word", "column"]


class Inspecting(Contract, ABC):
    exclude: Sequence[str] | None
    _trained: Trained | None

    @abstractmethod
    def _fitted(self) -> Trained: ...

    @abstractmethod
    def _native(self, method: str, *advice: str) -> NativeBackend: ...

    @abstractmethod
    def _threads(self) -> int | None: ...

    @abstractmethod
    def _single_rows(self, X: Inputs) -> Dataset: ...

    def weights(self) -> "pa.Table":
        """A linear model's weights that are not 0, as an Arrow table.

        Its columns are the `feature`, which needs `keep_names=True`, its hash `slot`, the `label`
        if each class has weights of its own, and the `weight`, which is as in `explain`.
        """
        return inspection.weights(self._native("weights"))

    def top_features(self, label: object = None, k: int = 20) -> "pa.Table":
        """The `k` features that most favour `label`, as an Arrow table. Needs `keep_names=True`.

        A model with one output needs no label, and then gives its largest weights of either sign.
        """
        return inspection.top_features(self._native("top_features"), label, whole("k", k, 0, 2**32))

    def explain(self, row: Inputs, label: object = None, *, by: Grouping = "feature") -> "pa.Table":
        """The parts of a score, largest first.

        Parameters
        ----------
        row : table, array or stream
            Any number of rows with `by="column"`, and otherwise one.
        label : optional
            The class whose score is meant. By default it is the row's best, and for
            `BinaryClassifier` the second of `classes_`. By column, any two classes give the score
            of `decision_function`.
        by : {"feature", "word", "column"}, default "feature"
            With "word", a text's n-grams count towards their words. With "column", each part is
            relative to a typical row of the training data, whose score is the "(baseline)".

        Returns
        -------
        pyarrow.Table
            By column it has `row`, `column`, the cell's `value` and its `contribution`, and the
            `label` if that differs from row to row. Otherwise it has `feature`, `value`, `weight`
            and `contribution`. A row's contributions add up to its score.

        Examples
        --------
        >>> import leveret as lv
        >>> homes = {"area": [40, 60, 80, 100] * 10, "floor": [1, 2, 2, 1] * 10}
        >>> model = lv.Regressor().fit(homes, [2.0, 3.0, 4.0, 5.0] * 10)
        >>> model.explain({"area": 100, "floor": 2}, by="column")["column"].to_pylist()
        ['area', 'floor', '(baseline)']
        """
        backend, data = self._native("explain"), self._single_rows(row)
        if one_of("by", by, get_args(Grouping)) == "column":
            return reasons.by_column(backend, data, label, self._threads())
        return inspection.explain(backend, data.input(backend.schema), label, by_word=by == "word")

    @property
    def feature_importances_(self) -> Floats:
        """How much each column moves the score, in the order of `feature_names_in_`.

        It is the root mean square of the column's contribution in `explain`, over values as
        frequent as in training. The importances add up to 1.
        """
        try:
            return reasons.importances(self._native("feature_importances_"))
        except (TypeError, ValueError) as error:  # scikit-learn asks with hasattr
            raise AttributeError(*error.args) from None

    @property
    def learner_(self) -> Learner | None:
        """The learner that was trained, with every argument filled in. `None` for `LabelTree`."""
        return self._fitted().backend.learner()

    @property
    def columns_(self) -> dict[str, ColumnSpec | None]:
        """Each column's spec as it was read, or `None` for one that was left out.

        The columns of an array go by their numbers. VW text has none.
        """
        backend = self._fitted().backend
        excluded = ColumnChoice(None, None, exclude=self.exclude).excluded()
        left_out = [*backend.notes.left_out, *excluded]
        specs = specs_of(backend.layout() or {})
        return specs | {name: None for name in left_out if name not in specs}

    @property
    def n_features_in_(self) -> int:
        """The number of feature columns. Models trained only on VW text have none."""
        if (schema := self._fitted().backend.schema) is None:
            raise AttributeError("n_features_in_")
        return schema.width or len(schema.columns)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the feature columns, for a model trained on tables."""
        if (schema := self._fitted().backend.schema) is None or not schema.columns:
            raise AttributeError("feature_names_in_")
        return np.array(schema.columns, dtype=object)

    @property
    def rows_learned_(self) -> int:
        """The rows (for a ranker, groups) learned, counting each once however many passes."""
        return self._fitted().backend.status().rows_learned

    @property
    def rows_skipped_(self) -> int:
        """The bad rows left out under `on_error="skip"`."""
        return self._fitted().backend.status().rows_skipped

    @property
    def progressive_loss_(self) -> float:
        """The mean loss on rows just before they were first learned. `loss_name_` says which.

        It needs no test set, and errs on the high side. Only online learners have it; else NaN.
        """
        return losses.mean(losses.progressive(self._fitted().backend).overall)

    @property
    def recent_loss_(self) -> float:
        """The same over about the latest 1,000 rows. A rise shows that the data have drifted."""
        return losses.mean(losses.progressive(self._fitted().backend).recent)

    @property
    def loss_name_(self) -> str:
        """What `progressive_loss_` and `recent_loss_` measure, such as "log loss"."""
        return losses.progressive(self._fitted().backend).name

    @property
    def history_(self) -> list[Pass]:
        """What `fit` measured on held-out rows; empty if it held none out.

        Each entry has the `pass`, the `rows` learned by then, the `validation_loss`, and whether
        that number of passes was `chosen`.
        """
        return list(self._fitted().backend.notes.history)

    def _repr_html_(self) -> str:
        if self._trained is None:
            return html.view(f"{self!r}, not fitted")
        facts: list[tuple[str, object]] = [("Rows learned", f"{self.rows_learned_:,}")]
        facts += [("Learner", repr(self.learner_))] * (self.learner_ is not None)
        if not np.isnan(self.progressive_loss_):
            facts.append((f"Progressive {self.loss_name_}", f"{self.progressive_loss_:.4g}"))
        if len(classes := self._trained.backend.classes()):
            facts.append((f"Classes ({len(classes):,})", ", ".join(map(str, classes[:50]))))
        specs, shares = self.columns_, getattr(self, "feature_importances_", ())
        importance = dict(zip(specs, np.round(shares, 3).tolist(), strict=False))
        columns = [
            (name, type(spec).__name__ if spec else "left out", importance.get(name, ""))
            for name, spec in sorted(specs.items(), key=lambda own: -importance.get(own[0], -1))
        ]
        listed = html.table(("Column", "Read as", "Importance"), columns) if columns else ""
        return html.view(repr(self), html.table(("Fact", "Value"), facts), listed)
