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
        """List the non-zero weights of a linear model.

        Returns
        -------
        pyarrow.Table
            A row per weight, with the `feature` name (null without `keep_names=True`), its hash
            `slot`, the `label` if each class has its own weights, and the `weight`.

        Raises
        ------
        TypeError
            If the model is a network or a label tree, or its learner is from another library.
        """
        return inspection.weights(self._native("weights"))

    def top_features(self, label: object = None, k: int = 20) -> "pa.Table":
        """List the features whose weights most favour a class.

        The model must have been trained with `keep_names=True`.

        Parameters
        ----------
        label : str, int or bool, optional
            The class. A model with a single score, such as a `Regressor` or `BinaryClassifier`,
            needs none, and then lists its largest weights of either sign.
        k : int, default 20
            The largest number of features to list.

        Returns
        -------
        pyarrow.Table
            The `feature` and its `weight`, strongest first. A `Curve` is listed once, at the value
            where its effect is strongest.

        Raises
        ------
        ValueError
            If the model kept no names, or if `label` is unknown, or needed and not given.
        TypeError
            If the model is a network or compact, or its learner is from another library.
        """
        return inspection.top_features(self._native("top_features"), label, whole("k", k, 0, 2**32))

    def explain(self, row: Inputs, label: object = None, *, by: Grouping = "feature") -> "pa.Table":
        """Split a row's score into the contributions of its features, words or columns.

        Parameters
        ----------
        row : table, array, path or stream
            One row to explain, or any number of rows with `by="column"`.
        label : str, int or bool, optional
            The class whose score to explain. By default it is the row's best class, and for
            `BinaryClassifier` the second of `classes_`. With `by="column"`, the default for any
            model of two classes is the score that `decision_function` gives.
        by : {"feature", "word", "column"}, default "feature"
            "feature" lists each feature. "word" adds a text's n-grams to their words. "column"
            compares each cell with a typical training row, whose score is listed as "(baseline)".

        Returns
        -------
        pyarrow.Table
            The contributions, largest first, which add up to the row's score. By column the table
            has `row`, `column`, the cell's `value` and its `contribution`, and also `label` if that
            can differ between rows. Otherwise it has `feature`, `value`, `weight` and
            `contribution`.

        Raises
        ------
        TypeError
            If the learner is from another library.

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

        A column's importance is the root mean square of its contribution in `explain`, over values
        distributed as in training. The importances are scaled to add up to 1. Only built-in
        learners have them.
        """
        try:
            return reasons.importances(self._native("feature_importances_"))
        except (TypeError, ValueError) as error:  # scikit-learn asks with hasattr
            raise AttributeError(*error.args) from None

    @property
    def learner_(self) -> Learner | None:
        """The learner with all its defaults filled in, or `None` for `LabelTree`."""
        return self._fitted().backend.learner()

    @property
    def columns_(self) -> dict[str, ColumnSpec | None]:
        """The encoding of each column, or `None` for a column that was left out.

        The columns of an array are named "0", "1" and so on. VW text has no columns.
        """
        backend = self._fitted().backend
        excluded = ColumnChoice(None, None, exclude=self.exclude).excluded()
        left_out = [*backend.notes.left_out, *excluded]
        specs = specs_of(backend.layout() or {})
        return specs | {name: None for name in left_out if name not in specs}

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the model reads. It is absent after only VW text."""
        if (schema := self._fitted().backend.schema) is None:
            raise AttributeError("n_features_in_")
        return schema.width or len(schema.columns)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the columns that the model reads, if it was trained on a table."""
        if (schema := self._fitted().backend.schema) is None or not schema.columns:
            raise AttributeError("feature_names_in_")
        return np.array(schema.columns, dtype=object)

    @property
    def rows_learned_(self) -> int:
        """The number of rows learned, or for a ranker the number of groups.

        The passes of one `fit` count a row once.
        """
        return self._fitted().backend.status().rows_learned

    @property
    def rows_skipped_(self) -> int:
        """The number of bad rows that `on_error="skip"` left out of training."""
        return self._fitted().backend.status().rows_skipped

    @property
    def progressive_loss_(self) -> float:
        """The mean loss on each row just before it was first learned (progressive validation).

        It estimates the test loss without a test set, and tends to be too high, since it includes
        the start of training. `loss_name_` names the loss. It is NaN unless the learner is online.
        """
        return losses.mean(losses.progressive(self._fitted().backend).overall)

    @property
    def recent_loss_(self) -> float:
        """The progressive loss over about the latest 1,000 rows.

        If it rises well above `progressive_loss_`, the data have drifted.
        """
        return losses.mean(losses.progressive(self._fitted().backend).recent)

    @property
    def loss_name_(self) -> str:
        """The loss that `progressive_loss_` and `recent_loss_` measure, such as "log loss"."""
        return losses.progressive(self._fitted().backend).name

    @property
    def history_(self) -> list[Pass]:
        """The validation loss by pass, if `fit` held out rows or had an `eval_set`.

        Each entry is a dict with the `pass`, the `rows` learned by then, the `validation_loss`, and
        whether that number of passes was `chosen`. The list is empty if nothing was validated.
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
