"""What crosses into and out of the Rust core, which reads and fills these by field name."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, NotRequired, Protocol, TypeAlias, TypedDict

from leveret._errors import DataError

# The command line starts without numpy.
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# A model's options. Keys that are left out take the core's defaults; a model reports them all.

ClassName: TypeAlias = bool | int | str
Loss: TypeAlias = Literal["squared", "logistic", "hinge", "quantile", "softmax", "poisson"]
Link: TypeAlias = Literal["identity", "logistic", "glf1", "poisson"]
Reduction: TypeAlias = Literal[
    "regression",
    "binary",
    "oaa",
    "woaa",
    "csoaa",
    "wap",
    "ldf_regression",
    "ldf_classifier",
    "ldf_pairs",
    "multilabel_oaa",
]


class Ftrl(TypedDict, total=False):
    alpha: float
    beta: float


class Rule(TypedDict, total=False):
    loss: Loss
    quantile_tau: float
    learning_rate: float
    power_t: float
    initial_t: float
    adaptive: bool
    normalized: bool
    invariant: bool
    average: bool
    ftrl: Ftrl | None
    l1: float
    l2: float
    min_prediction: float | None
    max_prediction: float | None


class GramSize(TypedDict):
    group: int | None  # the first byte of the namespaces concerned, or None for all
    size: int


class Affix(TypedDict):
    group: int
    length: int
    prefix: bool


class Interactions(TypedDict, total=False):
    """One of the two: VW's terms of first bytes, or terms of whole names."""

    letters: list[list[int]]
    names: list[list[str]]


class FeatureOptions(TypedDict, total=False):
    hash_seed: int
    hash_all: bool
    noconstant: bool
    ignore: list[int]
    keep: list[int]
    ignore_linear: list[int]
    affixes: list[Affix]
    spelling: list[int]
    ngram: list[GramSize]
    skips: list[GramSize]
    interactions: Interactions
    cross_with_candidates: list[str]
    leave_duplicate_interactions: bool
    keeps_first_spelling: bool
    sort_features: bool
    words_only: bool
    vw_hashing: bool
    extensions_as_storage: bool
    plain_number_bits: int


class CostingOptions(TypedDict):
    members: int
    max_weight: float


class NetworkOptions(TypedDict):
    hidden: int  # of all members together
    learning_rate: float
    members: NotRequired[int]  # 0 unless several are trained apart and joined


class SvmOptions(TypedDict):
    c: float


class ClassWeight(TypedDict):
    name: ClassName
    weight: float


class Options(TypedDict, total=False):
    reduction: Reduction
    learner: str  # see `LearnerKind` in the core
    bits: int
    features: FeatureOptions
    rule: Rule
    network: NetworkOptions | None
    svm: SvmOptions | None
    costing: CostingOptions | None
    class_weights: list[ClassWeight]
    cost_matrix: list[list[float]] | None
    cost_labels: list[ClassName]  # of its rows, sorted; empty if they are the classes
    cost_scale: float | None  # None follows the data
    relevance: bool  # the labels of candidates are grades, and not costs
    link: Link
    seed: int
    keep_names: bool


# What happens to a new class: see `Policy` in the core.
Policy: TypeAlias = Literal["open", "fixed", "named", "numbered", "signs"]


class Classes(TypedDict):
    policy: Policy
    names: list[ClassName]  # by position


class Shape(NamedTuple):
    """What a reduction takes and gives."""

    label: Literal["number", "class", "costs", "set", "candidates"]
    per_class: bool  # each class has a learner; otherwise there is one output
    coupled: bool  # those learners train on pairs of classes
    regresses: bool  # the learners' targets are the numbers or costs themselves, not -1 and 1
    sign: float  # a learner's score times this is higher for better answers


# Tables.


class CurveEncoding(TypedDict, total=False):
    """See `Curve` in the core."""

    centre: float
    scale: float
    knots: list[float]
    marks_missing: bool
    limits: list[float] | None
    codes: bool


class Curves(TypedDict):
    each: list[CurveEncoding]


class Encoding(CurveEncoding, total=False):
    kind: Literal["text", "words", "category", "number", "vector", "curve", "curves", "time"]
    # Of "curves" alone:
    each: list[CurveEncoding]
    # Of "text" alone:
    ngrams: int
    char_ngrams: Sequence[int] | None
    across_words: bool
    lowercase: bool
    idf: str | None  # the core's packed weights; empty until they are counted
    # Of "time" alone:
    trend: CurveEncoding | None
    zone: str | None


Scalar: TypeAlias = Literal["boolean", "number", "text", "moment", "clock"]
DecimalMark: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]


class Spelling(TypedDict, total=False):
    """See `Spelling` in the core."""

    decimal: DecimalMark | None
    has_thousands: bool
    unit: str | None
    order: DateOrder | None
    offsets_to_utc: bool
    codes: object


class Column(TypedDict, total=False):
    name: str
    encoding: Encoding | None  # None is inferred from the first value
    kind: dict[str, Scalar] | Literal["map"] | None  # such as {"one": "text"}
    spelling: Spelling
    keeps_widths: bool
    shared: bool
    if_numbers: CurveEncoding | None  # for a column whose type is not yet known


class Layout(TypedDict, total=False):
    """One of three: named columns, the width of a matrix, or a curve for each of its columns."""

    columns: list[Column]
    matrix: int
    curves: Curves


class Sketch(TypedDict):
    """See `Sketch` in the core."""

    values: list[float]
    counts: list[int]
    repeats: int


# Inputs.


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> tuple[object, object]: ...


class Array(NamedTuple):
    """A value per row that is not a column of the table."""

    name: str  # for messages
    values: "NDArray[np.int64] | NDArray[np.float64] | ArrowArray"


class Csr(NamedTuple):
    indptr: "NDArray[np.int32] | NDArray[np.int64]"
    indices: "NDArray[np.int32] | NDArray[np.int64]"
    data: "NDArray[np.float32] | NDArray[np.float64]"
    width: int


class Stored(NamedTuple):
    """Rows in a temporary file."""

    size: int
    # Gives the batches of all blocks of `BLOCK_ROWS`, or of those that start at some rows.
    read: Callable[..., Iterable[ArrowArray]]


Values: TypeAlias = str | Array  # a string names a column
# Record batches, a function that gives them anew for each pass, or a matrix.
Rows: TypeAlias = (
    "list[ArrowArray] | Callable[[], Iterable[ArrowArray]] | NDArray[np.float32]"
    " | NDArray[np.float64] | Csr | Stored"
)
CoreOutput: TypeAlias = Literal["choices", "scores", "votes", "probabilities"]


class Fold(NamedTuple):
    """Some rows of a table, in ascending order, or all the others."""

    rows: "NDArray[np.integer]"
    others: bool = False


class Hints(TypedDict, total=False):
    """See `Hints` in the core."""

    decimal: DecimalMark | None
    order: DateOrder | None
    is_file: bool
    delimiter: str | None
    spellings: dict[str, Spelling]


class ClassCast(TypedDict, total=False):
    """See `ClassCast` in the core."""

    scalar: Scalar | None
    names: dict[str, str]
    separators: str | None


LabelKind: TypeAlias = Literal["classes", "numbers", "costs", "sets"]


class TableInput(NamedTuple):
    rows: Rows
    layout: Layout | None = None  # used only by a model that has none yet
    label_kind: LabelKind = "classes"
    labels: Sequence[Values] = ()  # costs and sets may have a column for each class
    label_classes: Sequence[ClassName] = ()  # those classes, or those of a list of costs
    class_cast: ClassCast | None = None
    hints: Hints | None = None
    weights: Values | None = None
    groups: Values | None = None
    shuffle: bool = False
    fold: Fold | None = None
    span: tuple[int, int] | None = None  # the only rows, if they come in order
    encoded: object = None  # the features of all rows, from `Model.encode`


class Cache(NamedTuple):
    path: str
    rebuild: bool = False
    alone: bool = False  # no data was given, so the cache stands in for it


class TextInput(NamedTuple):
    path: str | None  # None is standard input
    caches: Sequence[Cache] = ()  # several are all alone, and read in turn
    shuffle_budget: int | None = None  # to shuffle it, the bytes that a temporary file may take


# Bare rows have no labels, and need a model that has its layout.
Input: TypeAlias = "TextInput | TableInput | Rows"

# Runs.


class Holdout(TypedDict, total=False):
    """One of the two."""

    period: int
    after: int


class Checkpoint(TypedDict):
    path: str
    every: int


class Wanted(TypedDict, total=False):
    """A row's `count` best labels, and any others whose probability reaches `threshold`."""

    count: int
    threshold: float | None
    order_only: bool  # probabilities need not be computed


class Settings(TypedDict, total=False):
    threads: int | None
    passes: int
    passes_before: int
    decay: float
    holdout: Holdout | None
    early_terminate: int
    examples: int | None
    skip_bad: bool
    placeholders: bool  # a test answers examples whose label the model cannot use
    checkpoint: Checkpoint | None
    wanted: Wanted  # in a test of a label tree
    shuffle: bool  # for a batch learner
    memory_budget: int  # likewise


class Interval(TypedDict, total=False):
    """One of the two."""

    add: float
    multiply: float


Form: TypeAlias = Literal["answer", "scores", "probabilities", "rank"]


class VwOutput(TypedDict, total=False):
    predictions: str | None
    raw_predictions: str | None
    form: Form
    progress: Interval | None
    audit: bool


# Results.


class Mean(NamedTuple):
    sum: float = 0.0
    weight: float = 0.0


class Summary(NamedTuple):
    """The totals of a run. Held-out examples count only in `labelled` and `holdout_loss`."""

    passes: int
    examples: int  # of all passes, without the skipped ones
    labelled: int
    importance: float
    loss: Mean
    holdout_loss: float | None  # the lowest of any pass
    skipped: int  # in one pass
    errors: list[DataError]  # of the first few skipped
    sorted_by_label: bool
    label_like_tags: int  # lines with no label, but a tag that looks like one
    first_label_like_tag: int
    forgets_classes: bool  # a few classes crowded out those of earlier runs

    @classmethod
    def of_all(cls, parts: "Sequence[Summary]") -> "Summary":
        """The totals of several runs, each over a part of one input."""
        first = parts[0]
        return first._replace(
            examples=sum(each.examples for each in parts),
            labelled=sum(each.labelled for each in parts),
            importance=sum(each.importance for each in parts),
            loss=Mean(*map(sum, zip(*(each.loss for each in parts), strict=True))),
            skipped=sum(each.skipped for each in parts),
            errors=[error for each in parts for error in each.errors],
            sorted_by_label=any(each.sorted_by_label for each in parts),
            forgets_classes=any(each.forgets_classes for each in parts),
        )


class VwSummary(NamedTuple):
    run: Summary
    features: int
    log_loss: Mean  # of printed probabilities
    target: Mean  # of a model with one output
    targets: list[float]  # the distinct ones, up to three
    label_counts: list[int]  # of a label tree: the labels answered, the true ones, and both
    ranks: list[tuple[int, float]]  # for each place in its answers: the hits, and their recall
    placeholders: int  # examples answered although their label is unusable
    first_placeholder: DataError | None


class Status(NamedTuple):
    rows_learned: int  # each counts once, however many passes
    rows_skipped: int
    loss: Mean  # on rows just before they were first learned
    recent_loss: Mean
    log_loss: Mean  # likewise, for the rows of tables that have a class
    recent_log_loss: Mean
    importance: float  # of all passes
    target_unit: tuple[float, float] | None  # the location and scale
    is_young: bool  # it still revises its curves and units, from sketches of the columns
    lowest_prediction: float
    highest_prediction: float
    slots: int  # in use
    class_count: int
    numbering_open: bool  # classes 1 to K may still turn out to be 0 to K - 1
    is_online: bool  # it can learn further and merge, unlike a compact model or a label tree
    threshold: float | None  # for sets of labels, if the learner chose one
    has_typical_row: bool  # it knows how often its columns had their values
    has_sets: bool  # False if the learner saw just one label in every row


class ClassSurvey(NamedTuple):
    name: ClassName
    weight: float  # of all its examples
    max_weight: float


class Survey(NamedTuple):
    """What the labels of an input are like."""

    classes: list[ClassSurvey]  # sorted
    examples: int
    max_weight: float  # of an example; where learners are coupled, of a pair


class Prediction(NamedTuple):
    """Flat results. Classes are in sorted order, and higher scores are better.

    A regression's scores, like the targets in `Scanned`, are less the location of its unit.
    """

    values: "NDArray[np.number]"
    group_sizes: "NDArray[np.uint32] | None"
    # As they were for these values: another thread may have added classes since.
    class_count: int
    numbering_open: bool


class Scanned(NamedTuple):
    """Some examples. Example i has the labels from `label_starts[i]` to `label_starts[i + 1]`."""

    places: "NDArray[np.uint64]"  # row or line numbers
    weights: "NDArray[np.float32]"
    label_starts: "NDArray[np.int64]"
    classes: "NDArray[np.int64]"  # per label: the class, or its number in `texts`
    targets: "NDArray[np.float32]"  # per label: the number or cost, else NaN
    boolean: bool
    texts: list[str] | None
    errors: dict[int, DataError]  # by example, in order
    # Empty unless `scores` is asked for: per class and Costing member, and per class where the
    # reduction has probabilities.
    scores: "NDArray[np.float32]"
    probabilities: "NDArray[np.float64]"
    # Empty unless `features` is asked for.
    feature_starts: "NDArray[np.int64]"
    slots: "NDArray[np.uint32]"
    values: "NDArray[np.float32]"
    names: list[str]


class Feature(NamedTuple):
    names: list[str]  # all that share its slot
    weight: float


class WeightList(NamedTuple):
    """The weights that are not 0."""

    slots: "NDArray[np.uint32]"
    outputs: "NDArray[np.uint32]"  # class positions, or 0
    weights: "NDArray[np.float32]"
    features: "NDArray[np.uint32]"  # each one's entry in `names`
    names: list[list[str]]  # empty unless they were kept


class Effect(NamedTuple):
    """What a number adds to a score, compared with its curve's centre."""

    name: str  # of the curve's features
    places: list[float]
    effects: list[float]


class Reasons(NamedTuple):
    """What columns add to scores. Each row has a run of lines, the largest first."""

    sizes: "NDArray[np.uint32]"  # by row
    baselines: "NDArray[np.float64]"
    classes: "NDArray[np.uint32]"  # among the sorted ones; empty unless each row's best is meant
    owners: "NDArray[np.uint32]"  # by line: the number of the column
    contributions: "NDArray[np.float64]"


class Ranked(NamedTuple):
    """The wanted labels of some rows, one row after another and best first."""

    sizes: "NDArray[np.int64]"
    numbers: "NDArray[np.int64]"  # among the sorted classes
    probabilities: "NDArray[np.float64]"
