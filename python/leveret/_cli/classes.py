"""The flags that say what the problem and its classes are."""

from typing import cast, get_args

from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._cli.values import is_whole
from leveret._core import shape
from leveret._spec.capabilities import is_online
from leveret._types import Classes, ClassName, ClassWeight, Options, Policy, Reduction

# A reduction's flag is its name, except for these.
_LDF_FLAGS = {
    "ldf_regression": "--csoaa_ldf m",
    "ldf_classifier": "--csoaa_ldf mc",
    "ldf_pairs": "--wap_ldf m",
}


def at_most_one(given: Given, *names: str) -> str | None:
    found = [name for name in names if name in given]
    if len(found) > 1:
        raise UsageError(f"--{found[0]} and --{found[1]} cannot be combined")
    return found[0] if found else None


def chosen_problem(given: Given, default: Options) -> Options:
    """The reduction and the learner that the flags ask for, or else those of `default`."""
    name = at_most_one(given, *get_args(Reduction), "plt", "csoaa_ldf", "wap_ldf")
    if name is None:
        return {"reduction": default["reduction"], "learner": default["learner"]}
    others = {"plt": "multilabel_oaa", "wap_ldf": "ldf_pairs", "csoaa_ldf": given.get("csoaa_ldf")}
    reduction = cast(Reduction, others.get(name, name))
    return {"reduction": reduction, "learner": "label_tree" if name == "plt" else "online"}


def class_count(options: Options, classes: Classes) -> int:
    """The number of weight vectors that share VW's table."""
    is_shared = shape(options["reduction"]).per_class and is_online(options)
    return max(len(classes["names"]), 1) if is_shared else 1


def reduction_flag(options: Options, count: int) -> str:
    if shape(reduction := options["reduction"]).per_class:
        return f"--{'plt' if options['learner'] == 'label_tree' else reduction} {count}"
    return "--binary" if reduction == "binary" else _LDF_FLAGS.get(reduction, "")


def new_classes(given: Given, reduction: Reduction) -> Classes:
    if reduction == "binary":
        return {"policy": "signs", "names": [-1, 1]}
    if not shape(reduction).per_class:
        return {"policy": "open", "names": []}
    count = given[flag := "plt" if "plt" in given else reduction]
    if names := given.get("named_labels"):
        if len(names) != count:
            raise UsageError(f"--named_labels has {len(names)} names for --{flag} {count}")
        return {"policy": "named", "names": names}
    if shape(reduction).label == "set":
        return {"policy": "fixed", "names": [*range(count)]}
    # Class 0 takes the place of class K, as it does when the data decides.
    last = 0 if given.get("indexing") == 0 else count
    policy: Policy = "fixed" if "indexing" in given else "numbered"
    return {"policy": policy, "names": [*range(1, count), last]}


def class_weights(given: Given, reduction: Reduction, classes: Classes) -> list[ClassWeight]:
    weights = {
        _weighted_class(text, reduction, classes): weight
        for pairs in given["classweight"]
        for text, weight in pairs
    }
    return [{"name": name, "weight": weight} for name, weight in weights.items()]


def _weighted_class(text: str, reduction: Reduction, classes: Classes) -> ClassName:
    names, policy = classes["names"], classes["policy"]
    if text in names:
        return text
    if is_whole(text):
        number = int(text)
        if policy == "signs" and number == 0:
            return -1
        if number in names:
            return names[names.index(number)]  # it may be a boolean
        if names and isinstance(names[0], str):
            if 1 <= number <= len(names):
                return names[number - 1]  # VW counts named classes from 1
        elif policy == "open" or (policy == "numbered" and number == 0):
            return number
    is_number = shape(reduction).label == "number"
    expected = "a whole number" if is_number else "one of the model's classes"
    raise UsageError(f"--classweight: found class {text!r}; expected {expected}")
