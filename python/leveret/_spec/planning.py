"""From what the user asked for, and a look at the labels, to a fresh model."""

from collections.abc import Callable, Collection
from typing import NamedTuple, cast

from leveret._core import Model, shape
from leveret._errors import DataError
from leveret._spec.capabilities import Capabilities
from leveret._spec.defaults import BITS_OF_TEXT, MOST_BITS, default_bits
from leveret._types import Classes, ClassName, ClassWeight, Input, Options, Rule, Survey

_BALANCED_NEEDS_FIT = (
    "class_weight='balanced' needs all labels, which partial_fit never sees; use fit, or give a "
    "dict of weights"
)
ONE_SHOT = (
    "{need} would read the data again, but this stream can be read only once; give a file, "
    "a table, a pyarrow.dataset or a list of batches"
)


class Units(NamedTuple):
    """How targets, costs and sample weights are scaled before they are learned."""

    target: tuple[float, float] | None = None  # the location and scale of targets or costs
    weight: float = 1.0
    intercept: float = 0.0  # where scores start, if the targets have no location

    def apply(self, model: Model) -> None:
        def clipped(scale: float) -> float:  # to what a float32 and its inverse can hold
            return min(1e37, max(1e-37, scale))

        if self.target:
            model.set_target_unit(self.target[0], clipped(self.target[1]))
        model.set_weight_unit(clipped(self.weight))


class Request(NamedTuple):
    """What is asked of a fresh model. `model_maker` settles what follows from its labels."""

    options: Options  # without "costing"; "bits" is optional, and the rule has only what is set
    classes: Classes = Classes(policy="open", names=[])
    members: int | None = None  # of Costing
    max_weight: float | None = None
    balanced: bool = False  # the class weights are to even out the classes
    # Turns labels into costs: gives the cost matrix for these sorted classes.
    costs_of: Callable[[list[ClassName]], list[list[float]]] | None = None
    units: Units = Units()
    measures_targets: bool = False  # their location and scale are to be measured in the data
    keeps_priors: bool = False  # rows without any known feature get the class priors
    black_box: object = None  # in place of the built-in learner
    one_classifier: bool = False
    capabilities: Capabilities = Capabilities(partial_fit=True)
    passes: int | None = None  # the learner's own default
    chooses_threshold: bool = False  # for sets of labels
    memory_budget: int | None = None
    has_time: bool = False  # the latest rows are to be held out

    def in_unit(self, name: str, scale: float | None) -> "Request":
        """With targets or costs divided by `scale`, the argument `name`. `None` is measured."""
        if not shape(self.options["reduction"]).regresses:
            return self
        target = (0.0, scale) if scale and scale != 1 else None
        if self.black_box is None:
            return self._replace(units=Units(target), measures_targets=scale is None)
        if target:
            raise ValueError(f"{name} has no effect on another library's regressor; leave it out")
        return self


class Preview(NamedTuple):
    """The first training data, whose labels planning may read ahead."""

    open: Callable[[], Input] | None  # None if it can be read only once
    threads: int | None
    complete: bool = True  # no more batches are expected
    in_memory: bool = False
    is_text: bool = True


def reader_for(options: Options) -> Model:
    """A model that only reads tables, with the features and labels of one with these options."""
    plain = options.get("cost_matrix") or shape(options["reduction"]).label == "class"
    reduction = "oaa" if plain else options["reduction"]
    own: Options = {"reduction": reduction, "features": options["features"]}
    return Model(own, {"policy": "open", "names": []})


def model_maker(request: Request, data: Preview) -> Callable[[], Model]:
    """Settles the classes, class weights, costs and bits. Each call then makes a fresh model."""
    units = request.units
    options, classes = request.options.copy(), request.classes
    form, sees_all = shape(options["reduction"]), data.complete and data.in_memory
    # Read as one-against-all, labels need no cost matrix, and there may be more than two classes.
    plain = request.costs_of or (form.label == "class" and not data.is_text)
    reader: Options = {"reduction": "oaa"} if plain else request.options
    found: Survey | None = None

    def survey(need: str) -> Survey:
        nonlocal found
        if data.open is None:
            raise ValueError(ONE_SHOT.format(need=need))
        if found is None:
            found = Model(reader | {"class_weights": []}, classes).survey(data.open(), data.threads)
        return found

    if request.balanced:
        if not data.complete:
            raise ValueError(_BALANCED_NEEDS_FIT)
        options["class_weights"] = _balanced(survey("class_weight='balanced'"))
    if not classes["names"] and (request.costs_of or (form.label == "class" and sees_all)):
        names = [each.name for each in survey("finding the classes, without classes=,").classes]
        classes = {"policy": "fixed" if request.costs_of and names else "open", "names": names}
    if form.label == "class" and classes["policy"] in ("open", "fixed"):
        _check_classes(options, classes)
    if request.costs_of and classes["names"]:
        options["cost_matrix"] = request.costs_of(classes["names"])
        reader, found = options.copy(), None
        if request.measures_targets and form.regresses and not data.is_text:
            largest = max(abs(cost) for row in options["cost_matrix"] or () for cost in row)
            units = units._replace(target=(0.0, largest or 1.0))
    if request.members:
        ceiling = request.max_weight
        if ceiling is None:
            seen = survey("Costing") if data.open else None
            ceiling = _largest_weight(options, classes, seen, complete=data.complete) or 1.0
        options["costing"] = {"members": request.members, "max_weight": ceiling}
    outputs = len(classes["names"]) if form.per_class else 1
    hidden = network["hidden"] if (network := options.get("network")) else 0
    weights = outputs * (request.members or 1)
    # Another library's learner may keep a weight for every slot.
    bits = default_bits(weights, BITS_OF_TEXT)
    if not data.is_text and request.black_box is None:
        bits = max(bits, default_bits(weights + hidden, MOST_BITS))
    options.setdefault("bits", bits)

    def make() -> Model:
        model = Model(options, classes)
        units.apply(model)
        if units.intercept:
            model.add_to_intercept(units.intercept)
        if request.keeps_priors:
            model.keep_priors()
        return model

    return make


def replan(options: Options, request: Request, *, keep: Collection[str], before: Rule) -> Options:
    """A trained model's options under a new request. The core refuses what cannot change.

    Only settings of the rule that differ from `before`, the previous request's, are changed.
    """
    if request.balanced and "class_weights" not in keep:
        raise ValueError(_BALANCED_NEEDS_FIT)
    kept = {*keep, "features", "bits", "cost_labels"}
    asked = {name: value for name, value in request.options.items() if name not in kept}
    changed = options | cast(Options, asked)
    rule = {key: new for key, new in request.options["rule"].items() if before.get(key) != new}
    changed["rule"], changed["costing"] = options["rule"] | cast(Rule, rule), None
    if request.members:
        ceiling = request.max_weight or (options["costing"] or {"max_weight": 1.0})["max_weight"]
        changed["costing"] = {"members": request.members, "max_weight": ceiling}
    return changed


def _balanced(survey: Survey) -> list[ClassWeight]:
    masses = {each.name: each.weight for each in survey.classes if each.weight}
    total = sum(masses.values())
    return [{"name": name, "weight": total / (len(masses) * mass)} for name, mass in masses.items()]


def member_count(options: Options) -> int:
    return options["costing"]["members"] if options["costing"] else 1


def class_factors(options: Options) -> dict[ClassName, float]:
    return {each["name"]: each["weight"] for each in options.get("class_weights", ())}


def _check_classes(options: Options, classes: Classes) -> None:
    names, factors = classes["names"], class_factors(options)
    known = set(names)
    strays = [name for name in factors if names and name not in known]
    # A fold may lack a class, but a key of another type is a mistake.
    if strays and (
        classes["policy"] == "fixed"
        or len(strays) == len(factors)
        or type(strays[0]) is not type(names[0])
    ):
        raise ValueError(f"class_weight has the key {strays[0]!r}, which is not a class")
    if not shape(options["reduction"]).per_class and len(names) > 2:
        raise DataError(f"Only binary classification is supported. Found the classes {names[:3]}")


def _largest_weight(
    options: Options, classes: Classes, survey: Survey | None, *, complete: bool
) -> float:
    """Costing's `max_weight`. Examples that cannot be read ahead are taken to weigh 1."""
    factors = class_factors(options)
    if survey is None:
        unweighted = classes["policy"] == "open" or len(factors) < len(classes["names"])
        return max([*factors.values(), float(unweighted)])
    if shape(options["reduction"]).coupled:
        return survey.max_weight
    weights = [each.max_weight * factors.get(each.name, 1) for each in survey.classes]
    # Classes that a later batch brings have their class weight too.
    return max([*weights, *(() if complete else factors.values())], default=0)
