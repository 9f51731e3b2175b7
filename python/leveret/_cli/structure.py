"""The options that give a model's weights their meaning, from flags and back to flags."""

from typing import Final, cast

from leveret._cli.classes import class_count, reduction_flag
from leveret._cli.console import UsageError
from leveret._cli.flags import MAX_BITS_PER_CLASS, Given
from leveret._core import Model, shape
from leveret._spec.capabilities import is_online
from leveret._types import Affix, Classes, FeatureOptions, Options, Rule

_DEFAULT_NAMESPACE = ord(" ")
_SWITCHES: Final = ("adaptive", "normalized", "invariant")
_AS_GIVEN = (
    "hash_seed",
    "noconstant",
    "ngram",
    "skips",
    "sort_features",
    "leave_duplicate_interactions",
)


def class_bits(count: int) -> int:
    """The part of VW's -b that numbers the classes, which share its one table."""
    return (count - 1).bit_length()


def total_bits(options: Options, classes: Classes) -> int:
    return options["bits"] + class_bits(class_count(options, classes))


def bits_per_class(total: int, count: int) -> int:
    low = class_bits(count)
    if not low <= total <= low + MAX_BITS_PER_CLASS:
        sharing = f", as {count} classes share the table" if count > 1 else ""
        raise UsageError(
            f"-b: found {total}; expected {low} to {low + MAX_BITS_PER_CLASS}{sharing}"
        )
    return total - low


def chosen_mode(given: Given) -> Rule | None:
    if not given.keys() & {"sgd", *_SWITCHES}:
        return None
    return cast(Rule, {name: name in given for name in _SWITCHES})


def chosen_features(given: Given) -> FeatureOptions:
    """The feature options that the flags mention."""
    features: Given = {name: given[name] for name in _AS_GIVEN if name in given}
    if "hash" in given:
        features["hash_all"] = given["hash"] == "all"
    for name in given.keys() & {"ignore", "ignore_linear", "keep"}:
        features[name] = sorted({letter for letters in given[name] for letter in letters})
    if "spelling" in given:
        firsts = (letters[0] for letters in given["spelling"])
        features["spelling"] = [_DEFAULT_NAMESPACE if own == ord("_") else own for own in firsts]
    if "affix" in given:
        features["affixes"] = given["affix"]
    flags = ("quadratic", "cubic", "interactions")
    if terms := [term for name in flags for term in given.get(name, ())]:
        features["interactions"] = {"letters": terms}
    return cast(FeatureOptions, features)


def spelled(letters: list[int]) -> str:
    return "".join(chr(byte) if 32 < byte < 127 else f"\\x{byte:02x}" for byte in letters)


def _feature_flags(features: FeatureOptions) -> dict[str, list[str]]:
    flags: dict[str, list[str]] = {}
    for name, value in cast(Given, features).items():
        if name == "hash_all":
            flags[name] = [f"--hash {'all' if value else 'strings'}"]
        elif name == "hash_seed":
            flags[name] = [f"--hash_seed {value}"]
        elif name == "affixes":
            flags[name] = [f"--affix {','.join(map(_affix_text, value))}"] if value else []
        elif name in ("ignore", "ignore_linear", "keep", "spelling"):
            flags[name] = [f"--{name} {spelled([letter])}" for letter in value]
        elif name in ("ngram", "skips"):
            flags[name] = [_gram_flag(name, **gram) for gram in value]
        elif name == "interactions":
            flags[name] = [_term_flag(term) for term in value.get("letters", ())]
            flags[name] += [f"--interactions {'*'.join(term)!r}" for term in value.get("names", ())]
        elif name in _AS_GIVEN:
            flags[name] = [f"--{name}"] if value else []
    return flags


def _affix_text(affix: Affix) -> str:
    group = "" if affix["group"] == _DEFAULT_NAMESPACE else spelled([affix["group"]])
    return f"{'+' if affix['prefix'] else '-'}{affix['length']}{group}"


def _gram_flag(name: str, group: int | None, size: int) -> str:
    return f"--{name} {'' if group is None else spelled([group])}{size}"


def _term_flag(term: list[int]) -> str:
    name = {2: "quadratic", 3: "cubic"}.get(len(term), "interactions")
    return f"--{name} {spelled(term)}"


def _mode_flags(mode: Rule) -> str:
    return " ".join(f"--{name}" for name in _SWITCHES if mode[name]) or "--sgd"


def _class_flag(classes: Classes) -> str:
    names = classes["names"]
    if names and isinstance(names[0], str):
        return f"--named_labels {','.join(map(str, names))}"
    counts_up = names and sorted(names) in ([*range(len(names))], [*range(1, len(names) + 1)])
    return f"--indexing {int(min(names))}" if counts_up and classes["policy"] != "numbered" else ""


def _flags_by_option(options: Options, classes: Classes) -> dict[str, str]:
    """The flag behind each option that cannot change, under the name that the core gives it."""
    problem = reduction_flag(options, len(classes["names"]))
    costing, network = options["costing"], options["network"]
    return {
        **dict.fromkeys(("reduction", "learner"), problem),
        "members": f"--costing {costing['members']}" if costing else "",
        "hidden": f"--nn {network['hidden']}" if network else "",
        "ftrl": "--ftrl" if options["rule"]["ftrl"] is not None else "",
        "bits": f"-b {total_bits(options, classes)}",
        **dict.fromkeys(("adaptive", "normalized"), _mode_flags(options["rule"])),
    }


def as_flags(options: Options, classes: Classes) -> str:
    """A model's structure on one line, without what is so by default."""
    named = _flags_by_option(options, classes)
    flags = [named[name] for name in ("reduction", "members", "hidden", "ftrl")]
    flags.append(_class_flag(classes))
    for spellings in _feature_flags(options["features"]).values():
        flags += spellings
    defaults = ("", "--hash strings", "--hash_seed 0", "--indexing 1")
    return " ".join(" ".join(flag for flag in flags if flag not in defaults).splitlines())


def refuse_conflicts(given: Given, model: Model, asked: Options) -> None:
    """Refuses flags that a loaded model rules out. `asked` is its options under those flags."""
    options, classes = model.options(), model.classes()

    def require_same(flag: str, stored: str) -> None:
        if flag != stored:
            trained = f"with {stored}" if stored else f"without {flag.split()[0]}"
            path = given["initial_regressor"]
            raise UsageError(f"{flag} conflicts with {path}, which was trained {trained}")

    stored = _flags_by_option(options, classes)
    has_classes = shape(asked["reduction"]).per_class
    if count := given.get("plt") or (has_classes and given.get(asked["reduction"])):
        require_same(reduction_flag(asked, count), stored["reduction"])
    if name := model.conflict(asked):
        require_same(_flags_by_option(asked, classes)[name], stored[name])
    if has_classes and (names := given.get("named_labels")):
        names = names if is_online(options) else sorted(names)
        require_same(f"--named_labels {','.join(names)}", _class_flag(classes))
    if has_classes and "indexing" in given and classes["policy"] != "numbered":
        require_same(f"--indexing {given['indexing']}", _class_flag(classes))
    # A flag for features need only be among those of the first run.
    features = _feature_flags(options["features"])
    for name, flags in _feature_flags(chosen_features(given)).items():
        for flag in flags:
            if flag not in features[name]:
                require_same(flag, " ".join(features[name]))
