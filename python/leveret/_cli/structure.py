"""The options that give a model's weights their meaning, from flags and back to flags."""

from typing import Final, cast

from leveret._cli.classes import chosen_reduction, class_count, reduction_flag
from leveret._cli.console import UsageError
from leveret._cli.flags import MAX_BITS_PER_CLASS, Given
from leveret._core import shape
from leveret._types import Affix, Classes, FeatureOptions, Options, Reduction, Rule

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
    return (count - 1).bit_length()


def total_bits(options: Options, classes: Classes) -> int:
    return options["bits"] + class_bits(class_count(options["reduction"], classes))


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
        features["spelling"] = [
            32 if first == ord("_") else first for first, *_ in given["spelling"]
        ]
    if "affix" in given:
        features["affixes"] = given["affix"]
    terms = [
        term for name in ("quadratic", "cubic", "interactions") for term in given.get(name, ())
    ]
    if terms:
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
    group = "" if affix["group"] == 32 else spelled([affix["group"]])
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
    for lowest in (0, 1):
        if classes["policy"] != "numbered" and sorted(names) == [
            *range(lowest, lowest + len(names))
        ]:
            return f"--indexing {lowest}" if names else ""
    return ""


def _costing_flag(options: Options) -> str:
    return f"--costing {options['costing']['members']}" if options["costing"] else ""


def _network_flag(options: Options) -> str:
    return f"--nn {options['network']['hidden']}" if options["network"] else ""


def _ftrl_flag(options: Options) -> str:
    return "--ftrl" if options["rule"]["ftrl"] else ""


def as_flags(options: Options, classes: Classes) -> str:
    """A model's structure on one line, without what is so by default."""
    reduction = options["reduction"]
    flags = [reduction_flag(reduction, len(classes["names"])), _costing_flag(options)]
    flags += [_network_flag(options), _ftrl_flag(options), _class_flag(classes)]
    for spellings in _feature_flags(options["features"]).values():
        flags += spellings
    defaults = ("", "--hash strings", "--hash_seed 0", "--indexing 1")
    return " ".join(" ".join(flag for flag in flags if flag not in defaults).splitlines())


def reduction_for_loaded(given: Given, options: Options, classes: Classes) -> Reduction:
    """Refuses structural flags that differ from a loaded model's."""

    def require_same(asked: str, stored: str) -> None:
        if asked != stored:
            name = asked.split()[0]
            trained = f"with {stored}" if stored else f"without {name}"
            path = given["initial_regressor"]
            raise UsageError(f"{asked} conflicts with {path}, which was trained {trained}")

    reduction = options["reduction"]
    asked = chosen_reduction(given)
    if (reduction, asked) == ("regression", "binary"):
        reduction = "binary"  # the same learner, read by its sign
    elif asked:
        count = given[asked] if shape(asked).per_class else 1
        require_same(reduction_flag(asked, count), reduction_flag(reduction, len(classes["names"])))
    if "costing" in given:
        require_same(f"--costing {given['costing']}", _costing_flag(options))
    if "ftrl" in given:
        require_same("--ftrl", _ftrl_flag(options))
    if "nn" in given:
        require_same(f"--nn {given['nn']}", _network_flag(options))
    if "bit_precision" in given and not shape(reduction).is_tree:
        require_same(f"-b {given['bit_precision']}", f"-b {total_bits(options, classes)}")
    if shape(reduction).per_class and "named_labels" in given:
        require_same(f"--named_labels {','.join(given['named_labels'])}", _class_flag(classes))
    if shape(reduction).per_class and "indexing" in given and classes["policy"] != "numbered":
        require_same(f"--indexing {given['indexing']}", _class_flag(classes))
    mode = chosen_mode(given)
    if mode and any(mode[name] != options["rule"][name] for name in ("adaptive", "normalized")):
        require_same(_mode_flags(mode), _mode_flags(options["rule"]))
    stored = _feature_flags(options["features"])
    for name, flags in _feature_flags(chosen_features(given)).items():
        for flag in flags:
            if flag not in stored[name]:
                require_same(flag, " ".join(stored[name]))
    return reduction
