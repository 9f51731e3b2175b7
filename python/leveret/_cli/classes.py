"""The flags that say what the problem and its classes are."""

from typing import Any, TypeAlias

from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._cli.values import is_whole

Json: TypeAlias = dict[str, Any]
# A name, or {"ldf": method}.
Reduction: TypeAlias = str | dict[str, str]

PER_CLASS = ("oaa", "woaa", "csoaa", "wap")
_LDF_FLAGS = {
    "regression": "--csoaa_ldf m",
    "classifier": "--csoaa_ldf mc",
    "pairs": "--wap_ldf m",
}


def at_most_one(given: Given, *names: str) -> str | None:
    found = [name for name in names if name in given]
    if len(found) > 1:
        raise UsageError(f"--{found[0]} and --{found[1]} cannot be combined")
    return found[0] if found else None


def chosen_reduction(given: Given) -> Reduction | None:
    name = at_most_one(given, "binary", *PER_CLASS, "csoaa_ldf", "wap_ldf")
    if name in ("csoaa_ldf", "wap_ldf"):
        return {"ldf": given.get("csoaa_ldf", "pairs")}
    return name


def kind_of(reduction: Reduction) -> str:
    return reduction if isinstance(reduction, str) else "ldf"


def class_count(reduction: Reduction, classes: Json) -> int:
    """The number of weight vectors that share VW's table."""
    return max(len(classes["names"]), 1) if reduction in PER_CLASS else 1


def reduction_flag(reduction: Reduction, count: int) -> str:
    if not isinstance(reduction, str):
        return _LDF_FLAGS[reduction["ldf"]]
    if reduction in PER_CLASS:
        return f"--{reduction} {count}"
    return "--binary" if reduction == "binary" else ""


def new_classes(given: Given, reduction: Reduction) -> Json:
    if reduction == "binary":
        return {"policy": "signs", "names": [-1, 1]}
    if not isinstance(reduction, str) or reduction not in PER_CLASS:
        return {"policy": "open", "names": []}
    count = given[reduction]
    if names := given.get("named_labels"):
        if len(names) != count:
            raise UsageError(f"--named_labels has {len(names)} names for --{reduction} {count}")
        return {"policy": "named", "names": names}
    # Class 0 takes the place of class K, as it does when the data decides.
    last = 0 if given.get("indexing") == 0 else count
    policy = "fixed" if "indexing" in given else "numbered"
    return {"policy": policy, "names": [*range(1, count), last]}


def class_weights(given: Given, reduction: Reduction, classes: Json) -> list[tuple[Any, float]]:
    weights = {
        _weighted_class(text, reduction, classes): weight
        for pairs in given["classweight"]
        for text, weight in pairs
    }
    return list(weights.items())


def _weighted_class(text: str, reduction: Reduction, classes: Json) -> Any:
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
    expected = "a whole number" if reduction == "regression" else "one of the model's classes"
    raise UsageError(f"--classweight: found class {text!r}; expected {expected}")
