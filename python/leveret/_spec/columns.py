"""Which columns become features, and how."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, NamedTuple, TypeAlias, cast, get_args

from leveret._errors import DataError
from leveret._spec.parameters import finite, name_list, one_of, switch, whole
from leveret._types import Column, DateOrder, DecimalMark, Encoding, Layout, Spelling

_LONGEST_GRAM = 10
_MOST_KNOTS = 256


class _Spec:
    def __repr__(self: Any) -> str:
        """Leaves out the keyword-only arguments that are not set."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        shown = (f"{each.name}={own!r}" for each, own in values if own or not each.kw_only)
        return f"{type(self).__name__}({', '.join(shown)})"


def _check_choice(name: str, value: str | None, choices: object) -> None:
    if value is not None:
        one_of(name, value, get_args(choices))


@dataclass(frozen=True, repr=False)
class Text(_Spec):
    """Encode a column of text as a bag of words and n-grams.

    A word is a run of letters, digits and underscores. Give the encoding to an estimator in
    `features` or `overrides`.

    Parameters
    ----------
    ngrams : int, default 1
        The longest sequence of words that becomes a feature. With 2, words and pairs of adjacent
        words are used. With 0, only `char_ngrams` are.
    char_ngrams : int or (int, int), optional
        The length of the character sequences within each word that also become features, or their
        shortest and longest length. They help with typos and inflections.
    lowercase : bool, default True
        Whether to ignore case.
    idf : bool, default False
        Whether to weight features by inverse document frequency, so that rare ones count more, and
        then scale each text to length 1. The frequencies come from the first training data.
    across_words : bool, default False
        Whether `char_ngrams` run over the whole cell, including its spaces and punctuation.
    whole : bool, default False
        Whether the whole cell is a feature too if it has at most 32 bytes, so that `A+` differs
        from `A-`. Undeclared strings are read this way. The other arguments must keep their
        defaults.

    Examples
    --------
    >>> import leveret as lv
    >>> lv.Text(ngrams=2, char_ngrams=(3, 5))
    Text(ngrams=2, char_ngrams=(3, 5), lowercase=True, idf=False)
    """

    __module__ = "leveret"
    ngrams: int = 1
    char_ngrams: int | tuple[int, int] | None = None
    lowercase: bool = True
    idf: bool = False
    _: KW_ONLY
    across_words: bool = False
    whole: bool = False

    def __post_init__(self) -> None:
        encoding_of_text(self)


@dataclass(frozen=True)
class Category:
    """Encode a column as categories, with one feature for each distinct value.

    This is hashed one-hot encoding. A cell that holds a list gets a feature for each item. Use it
    for codes, and for numbers that are not amounts.

    Examples
    --------
    >>> import leveret as lv
    >>> lv.OneAgainstAll(overrides={"zip": lv.Category()})
    OneAgainstAll(overrides={'zip': Category()})
    """

    __module__ = "leveret"


@dataclass(frozen=True, repr=False)
class Number(_Spec):
    """Encode a column of numbers as one feature with the unchanged value.

    The effect is a straight line, and the value is neither centred nor scaled, as in VW text. For
    most columns the default encoding, `Curve`, learns better.

    Parameters
    ----------
    decimal : {".", ","}, optional
        The decimal mark of numbers that come as strings; the other mark separates thousands. Give
        it only if the column is ambiguous, because every number looks like `1,400`.

    Examples
    --------
    >>> import leveret as lv
    >>> lv.Regressor(overrides={"amount": lv.Number()})
    Regressor(overrides={'amount': Number()})
    """

    __module__ = "leveret"
    _: KW_ONLY
    decimal: DecimalMark | None = None

    def __post_init__(self) -> None:
        _check_choice("decimal", self.decimal, DecimalMark)


@dataclass(frozen=True, repr=False)
class Curve(_Spec):
    """Encode a column of numbers so that its effect is a piecewise-linear curve.

    This is the default for numbers. The values are standardised, outliers have a limited effect,
    and a missing value has its own feature.

    Parameters
    ----------
    knots : int or sequence of float, optional
        The values at which the curve may bend, or how many of them to put at quantiles of the first
        training data. By default their number grows with the rows. With 0 the curve is a straight
        line.
    codes : bool, default False
        Whether each number is also a category, as suits the number of a shop or a product.
    decimal : {".", ","}, optional
        The decimal mark of numbers that come as strings; the other mark separates thousands. Give
        it only if the column is ambiguous, because every number looks like `1,400`.

    Examples
    --------
    >>> import leveret as lv
    >>> lv.Regressor(overrides={"age": lv.Curve(knots=[18, 40, 65])})
    Regressor(overrides={'age': Curve(knots=(18.0, 40.0, 65.0))})
    """

    __module__ = "leveret"
    knots: int | Sequence[float] | None = None
    _: KW_ONLY
    codes: bool = False
    decimal: DecimalMark | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "codes", switch("codes", self.codes))
        _check_choice("decimal", self.decimal, DecimalMark)
        knots = self.knots
        if isinstance(knots, Iterable) and not isinstance(knots, str):
            places = sorted({finite("each knot", place) for place in knots})
            whole("the number of knots", len(places), 1, _MOST_KNOTS)
            object.__setattr__(self, "knots", tuple(places))
        elif knots is not None:
            object.__setattr__(self, "knots", whole("knots", knots, 0, _MOST_KNOTS))


@dataclass(frozen=True, repr=False)
class Time(_Spec):
    """Encode a column of dates or times as its hour, weekday, month and a trend.

    This is the default for such columns, whether they hold timestamps or strings. Declare it only
    to set the arguments.

    Parameters
    ----------
    order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year in strings such as `01/02/24`. Give it only if no date in
        the column shows the order.
    zone : str, optional
        The time zone to which timestamps with a zone are converted, such as "Asia/Tokyo" or
        "+09:00". By default it is the zone that the column has in training.

    Examples
    --------
    >>> import leveret as lv
    >>> lv.Regressor(overrides={"ordered": lv.Time(order="dmy")})
    Regressor(overrides={'ordered': Time(order='dmy')})
    """

    __module__ = "leveret"
    _: KW_ONLY
    order: DateOrder | None = None
    zone: str | None = None

    def __post_init__(self) -> None:
        _check_choice("order", self.order, DateOrder)
        if not isinstance(self.zone, str | None):
            raise ValueError(f"zone is {self.zone!r}; expected a name such as 'Asia/Tokyo'")


@dataclass(frozen=True)
class Vector:
    """Encode a column of lists of numbers, or of dicts with numbers as values.

    Each position of a list, or each key of a dict, becomes a feature. If all lists have the same
    length, as embeddings do, each position is centred and scaled.

    Examples
    --------
    >>> import leveret as lv
    >>> lv.OneAgainstAll(overrides={"embedding": lv.Vector()})
    OneAgainstAll(overrides={'embedding': Vector()})
    """

    __module__ = "leveret"


ColumnSpec: TypeAlias = Text | Category | Number | Curve | Time | Vector
Features: TypeAlias = Mapping[str, ColumnSpec | None] | Sequence[str] | None
Interactions: TypeAlias = Sequence[Sequence[str]] | None


def encoding_of_text(text: Text) -> Encoding:
    if switch("whole", text.whole):
        if replace(text, whole=False) != Text():
            raise ValueError("Text(whole=True) takes no other argument")
        return {"kind": "words"}
    lengths = None
    if text.char_ngrams not in (None, 0):
        given = text.char_ngrams
        pair = given if isinstance(given, tuple | list) else (given, given)
        lengths = [whole("char_ngrams", length, 1, _LONGEST_GRAM) for length in pair]
        if len(lengths) != 2 or lengths[0] > lengths[1]:
            raise ValueError(f"char_ngrams is {given!r}; expected a length or (shortest, longest)")
    if switch("across_words", text.across_words) and not lengths:
        raise ValueError("across_words has no effect without char_ngrams; leave it out")
    ngrams = whole("ngrams", text.ngrams, 0 if lengths else 1, _LONGEST_GRAM)
    return {
        "kind": "text",
        "ngrams": ngrams,
        "char_ngrams": lengths,
        "across_words": text.across_words,
        "lowercase": bool(text.lowercase),
        "idf": "" if switch("idf", text.idf) else None,
    }


def _encoding_of(argument: str, name: str, spec: object) -> Encoding | None:
    """A column's spec as the core takes it; `None` leaves it to be inferred."""
    if isinstance(spec, Text):
        return encoding_of_text(spec)
    if isinstance(spec, Time):
        return {"kind": "time", "zone": spec.zone}
    if isinstance(spec, ColumnSpec):
        return cast(Encoding, {"kind": type(spec).__name__.lower()})
    if spec is not None:
        raise ValueError(
            f"{argument}[{name!r}] is {spec!r}; expected Text(), Category(), Number(), Curve(), "
            "Time() or Vector()"
        )
    return None


def _spelling_of(spec: object) -> Spelling:
    if isinstance(spec, Curve | Number) and spec.decimal:
        return {"decimal": spec.decimal, "has_thousands": True}
    return {"order": spec.order} if isinstance(spec, Time) else {}


def specs_of(layout: Layout) -> dict[str, ColumnSpec | None]:
    """The specs that would give a trained model's layout. A column without values has none."""
    if "curves" in layout:
        curves = (cast(Encoding, {"kind": "curve", **each}) for each in layout["curves"]["each"])
        return {str(at): _spec_of(curve, {}) for at, curve in enumerate(curves)}
    if "matrix" in layout:
        return dict.fromkeys(map(str, range(layout["matrix"])), Number())
    columns = layout.get("columns", ())
    return {
        each["name"]: _spec_of(own, each.get("spelling", {})) if (own := each["encoding"]) else None
        for each in columns
    }


def _spec_of(encoding: Encoding, spelling: Spelling) -> ColumnSpec:
    decimal = spelling.get("decimal")
    if encoding["kind"] == "curve":
        return Curve(encoding["knots"] or 0, codes=encoding.get("codes", False), decimal=decimal)
    if encoding["kind"] == "number":
        return Number(decimal=decimal)
    if encoding["kind"] == "time":
        return Time(order=spelling.get("order"), zone=encoding.get("zone"))
    if encoding["kind"] == "words":
        return Text(whole=True)
    if encoding["kind"] == "text":
        lengths, idf = encoding["char_ngrams"], encoding["idf"] is not None
        pair = (lengths[0], lengths[1]) if lengths else None
        across = encoding["across_words"]
        return Text(encoding["ngrams"], pair, encoding["lowercase"], idf, across_words=across)
    return Category() if encoding["kind"] == "category" else Vector()


def feature_params(features: object) -> dict[str, object]:
    """Each column's spec as `column`, and its arguments as `column__name`."""
    params: dict[str, object] = {}
    for name, spec in features.items() if isinstance(features, Mapping) else ():
        params[f"{name}"] = spec
        if isinstance(spec, ColumnSpec):
            params |= {f"{name}__{each.name}": getattr(spec, each.name) for each in fields(spec)}
    return params


def with_feature_params(owner: str, features: Features, params: Mapping[str, Any]) -> Features:
    """A copy of `features` with the nested `params` set. `owner` is its argument's name."""
    if features is None:
        raise ValueError(
            f"{owner}__{next(iter(params))} needs the columns to be listed, as in "
            f"{owner}={{'text': Text()}}"
        )
    given = features if isinstance(features, Mapping) else dict.fromkeys(name_list(owner, features))
    specs: dict[str, Any] = dict(given)
    # A column without a spec gets the one that has the argument.
    kinds = {each.name: kind for kind in (Text, Time, Curve) for each in fields(kind)}
    changes: dict[str, dict[str, Any]] = {}
    for key, value in params.items():
        column, _, argument = key.rpartition("__")
        if key in specs:
            specs[key] = value
        elif column in specs and argument in kinds:
            changes.setdefault(column, {})[argument] = value
        else:
            raise ValueError(
                f"{owner} has no parameter {key!r}; it has the columns {list(specs)}, and Text "
                f"has {', '.join(each.name for each in fields(Text))}"
            )
    for column, arguments in changes.items():
        spec = specs[column] or kinds[next(iter(arguments))]()
        if strays := arguments.keys() - {each.name for each in fields(spec)}:
            raise ValueError(f"{owner}[{column!r}] is {spec!r}, with no parameter {min(strays)}")
        specs[column] = replace(spec, **arguments)
    return features if specs == given else specs


class ColumnChoice(NamedTuple):
    """An estimator's arguments about columns. `layout` checks them against a table."""

    features: Features
    interactions: Interactions
    shared: Sequence[str] = ()
    group: str | None = None
    exclude: Sequence[str] | None = None
    overrides: Mapping[str, ColumnSpec] | None = None

    def declared(self) -> Mapping[str, ColumnSpec]:
        if not isinstance(self.overrides, Mapping | None):
            raise TypeError(f"overrides is {self.overrides!r}; expected a dict of names and specs")
        specs = self.features if isinstance(self.features, Mapping) else {}
        return {name: spec for name, spec in {**specs, **(self.overrides or {})}.items() if spec}

    def excluded(self) -> list[str]:
        if isinstance(given := self.exclude, Iterator):  # it would be empty the second time
            raise ValueError("exclude is an iterator; expected a list or tuple of column names")
        names = [given] if isinstance(given, str) else given
        return [] if names is None else name_list("exclude", names)

    def names(self) -> list[str]:
        """Every column that the arguments name. Malformed ones are left for `layout` to refuse."""
        lists = (self.features, self.overrides, self.shared, self.excluded(), [self.group])
        terms = self.interactions if isinstance(self.interactions, list | tuple) else ()
        listed = (own for own in (*lists, *terms) if isinstance(own, Mapping | list | tuple))
        return [name for own in listed for name in own if isinstance(name, str)]

    def _owner(self, name: str) -> str:
        return "overrides" if name in (self.overrides or ()) else "features"

    def _refuse_conflicts(self) -> None:
        listed = name_list("features", () if self.features is None else self.features)
        for name in set(self.excluded()).intersection([*listed, *(self.overrides or ())]):
            raise ValueError(f"column {name!r} is both in exclude and in {self._owner(name)}")
        specs = self.features if isinstance(self.features, Mapping) else {}
        for name, spec in self.declared().items():
            if specs.get(name) not in (None, spec):
                raise ValueError(
                    f"column {name!r} is {specs[name]!r} in features, but {spec!r} in overrides"
                )

    def terms(self) -> list[list[str]]:
        return [name_list("each interaction", term) for term in self.interactions or ()]

    def layout(self, found: list[str] | int, labels: list[str], *, empty: bool) -> Layout:
        """The layout for a table with the `found` columns, or for a matrix of that width."""
        features, crossed = self.features, {name for term in self.terms() for name in term}
        if isinstance(found, int):
            if features is not None or crossed - {""}:
                raise DataError("features and interactions name columns, but X is an array")
            if self.excluded() or self.overrides:
                raise DataError("exclude and overrides name columns, but X is an array")
            return {"matrix": found}
        self._refuse_conflicts()
        taken = set(labels)
        if features is None:
            features = [name for name in found if name not in taken and name != self.group]
        excluded, declared = set(self.excluded()), self.declared()
        names = [name for name in name_list("features", features) if name not in excluded]
        specs = {name: declared.get(name) for name in names}
        if found and (strays := [name for name in self.overrides or () if name not in specs]):
            raise DataError("it is named in overrides, but is not a feature", column=strays[0])
        if leaked := [name for name in names if name in taken]:
            raise ValueError(f"column {leaked[0]!r} is both a feature and a label or weight")
        if not specs and not empty:
            raise DataError("X has no column of features")
        if found and (unknown := sorted({*crossed, *self.shared} - set(specs))):
            cause = "it is named in interactions or shared, but is not among the features"
            raise DataError(cause, column=unknown[0])
        columns: list[Column] = [
            {
                "name": name,
                "encoding": _encoding_of(self._owner(name), name, spec),
                "spelling": _spelling_of(spec),
                "shared": name in self.shared,
            }
            for name, spec in specs.items()
        ]
        return {"columns": columns}
