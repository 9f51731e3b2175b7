"""What scikit-learn asks of an estimator, from version 1.5 on. It is imported only when it asks."""

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

from leveret._spec.columns import Features, feature_params, with_feature_params
from leveret._spec.learners import Learner, innermost
from leveret._spec.parameters import Parameters
from leveret._types import Reduction

if TYPE_CHECKING:
    from sklearn.utils import Tags
    from sklearn.utils.metadata_routing import MetadataRequest

# For each keyword: whether to route it, or its alias. With `None`, passing it is an error.
_Requests: TypeAlias = dict[str, bool | str | None]

_ROUTED = ("fit", "partial_fit", "predict", "score")
_WITH_SPECS = ("features", "overrides")


class Contract(Parameters):
    learner: Learner | None
    features: Features
    _estimator_type: ClassVar[str | None] = None
    _reduction: ClassVar[Reduction] = "regression"
    # By method. These are plain values, so that a pickle opens with any scikit-learn or none.
    _requests: Mapping[str, _Requests] = {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the arguments of the constructor.

        Parameters
        ----------
        deep : bool, default True
            Whether to include nested arguments: the learner's, such as `learner__l2`, and those of
            the columns in `features` and `overrides`, such as `features__text__ngrams`.

        Returns
        -------
        dict
            The value of each argument, by name.
        """
        params = super().get_params(deep)
        for owner in _WITH_SPECS if deep else ():
            params |= {f"{owner}__{k}": v for k, v in feature_params(params[owner]).items()}
        return params

    def set_params(self, **params: object) -> Self:
        """Change arguments of the constructor, or nested ones.

        Parameters
        ----------
        **params : object
            New values by name. A nested name, such as `learner__l2` or `features__text__ngrams`,
            changes only that setting.

        Returns
        -------
        self
            This estimator.

        Raises
        ------
        ValueError
            If a name is unknown.
        """
        changes: dict[str, dict[str, object]] = {}
        for name in list(params):
            owner, nested, rest = name.partition("__")
            if nested and owner in _WITH_SPECS:
                changes.setdefault(owner, {})[rest] = params.pop(name)
        super().set_params(**params)
        for owner, own in changes.items():
            setattr(self, owner, with_feature_params(owner, getattr(self, owner), own))
        return self

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Choose which keywords scikit-learn's metadata routing passes to `fit`.

        Parameters
        ----------
        **requests : bool, str or None
            For each keyword of that method, `True` to pass it, `False` not to, `None` to make
            passing it an error, or the name under which the meta-estimator receives it.

        Returns
        -------
        self
            This estimator.

        Raises
        ------
        RuntimeError
            If `sklearn.set_config(enable_metadata_routing=True)` has not been called.
        """
        return self._set_requests("fit", requests)

    def set_partial_fit_request(self, **requests: bool | str | None) -> Self:
        """Choose which keywords scikit-learn's metadata routing passes to `partial_fit`.

        Parameters
        ----------
        **requests : bool, str or None
            For each keyword of that method, `True` to pass it, `False` not to, `None` to make
            passing it an error, or the name under which the meta-estimator receives it.

        Returns
        -------
        self
            This estimator.

        Raises
        ------
        RuntimeError
            If `sklearn.set_config(enable_metadata_routing=True)` has not been called.
        """
        return self._set_requests("partial_fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Choose which keywords scikit-learn's metadata routing passes to `score`.

        Parameters
        ----------
        **requests : bool, str or None
            For each keyword of that method, `True` to pass it, `False` not to, `None` to make
            passing it an error, or the name under which the meta-estimator receives it.

        Returns
        -------
        self
            This estimator.

        Raises
        ------
        RuntimeError
            If `sklearn.set_config(enable_metadata_routing=True)` has not been called.
        """
        return self._set_requests("score", requests)

    def get_metadata_routing(self) -> "MetadataRequest":
        """Tell scikit-learn which keywords each method takes, and which were requested.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
            The requests for `fit`, `partial_fit`, `predict` and `score`.
        """
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method in _ROUTED:
            for name, alias in self._requests_of(method).items():
                getattr(routing, method).add_request(param=name, alias=alias)
        return routing

    def _requests_of(self, method: str) -> _Requests:
        """Each keyword of the method, and whether it was requested."""
        names = list(inspect.signature(getattr(type(self), method)).parameters)[1:]
        unset: _Requests = dict.fromkeys(name for name in names if name not in ("X", "y"))
        return unset | self._requests.get(method, {})

    def _set_requests(self, method: str, requests: _Requests) -> Self:
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                f"set_{method}_request needs sklearn.set_config(enable_metadata_routing=True)"
            )
        if unknown := requests.keys() - (known := self._requests_of(method)):
            raise TypeError(f"{method} has no keyword {min(unknown)!r}; it has {', '.join(known)}")
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            getattr(routing, method).add_request(param=name, alias=alias)
        self._metadata_request = routing
        return self

    @property
    def _metadata_request(self) -> "MetadataRequest":
        """scikit-learn's `clone` copies this attribute, if there is one."""
        if not self._requests:
            raise AttributeError("_metadata_request")
        return self.get_metadata_routing()

    @_metadata_request.setter
    def _metadata_request(self, routing: "MetadataRequest") -> None:
        self._requests = {method: dict(getattr(routing, method).requests) for method in _ROUTED}

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        inputs = InputTags(sparse=True, allow_nan=True)
        # Arrays reach a black box as they are.
        if hasattr(box := innermost(self.learner), "__sklearn_tags__"):
            own = box.__sklearn_tags__().input_tags
            inputs = InputTags(
                sparse=own.sparse, allow_nan=own.allow_nan, positive_only=own.positive_only
            )
        tags = Tags(self._estimator_type, TargetTags(required=True), input_tags=inputs)
        if self._estimator_type == "regressor":
            tags.regressor_tags = RegressorTags()
        elif self._estimator_type == "classifier":
            is_binary, has_sets = self._reduction == "binary", self._reduction == "multilabel_oaa"
            tags.classifier_tags = ClassifierTags(multi_class=not is_binary, multi_label=has_sets)
        return tags

    def _more_tags(self) -> dict[str, object]:
        """The tags before scikit-learn 1.6."""
        own: dict[str, object] = getattr(innermost(self.learner), "_get_tags", dict)()
        return {
            "requires_y": True,
            "binary_only": self._reduction == "binary",
            "allow_nan": own.get("allow_nan", True),
            "requires_positive_X": own.get("requires_positive_X", False),
        }
