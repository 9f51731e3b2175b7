"""An example's groups to the ordered (slot, value) entries that a learner sees."""

import math
from itertools import combinations_with_replacement, groupby, product

from .example import Entry, Example, Feature, Groups
from .hashing import CONSTANT_HASH, hash_interaction, hash_sequence
from .options import Options


def entries(example: Example, options: Options, shared: Example | None = None) -> list[Entry]:
    plain, crossed = plain_and_crossed_entries(example, options, shared)
    return plain + crossed


def plain_and_crossed_entries(
    example: Example, options: Options, shared: Example | None = None
) -> tuple[list[Entry], list[Entry]]:
    own = _prepared(example.groups, options)
    lent = _prepared(shared.groups, options) if shared else {}
    groups = {name: own.get(name, []) + lent.get(name, []) for name in own | lent}

    linear = {name: [] if name in set(options.ignore_linear) else groups[name] for name in groups}
    plain = [feature for name in own for feature in linear[name]]
    if options.constant:
        plain.append((CONSTANT_HASH, 1.0))
    plain += [feature for name in lent if name not in own for feature in linear[name]]

    terms = [*letter_terms(options, list(groups)), *options.column_interactions]
    crossed = [feature for term in terms for feature in _crossed(term, groups)]
    return _in_slots(plain, options), _in_slots(crossed, options)


def _in_slots(features: list[Feature], options: Options) -> list[Entry]:
    return [(feature_hash % 2**options.bits, value) for feature_hash, value in features]


def _prepared(groups: Groups, options: Options) -> Groups:
    prepared = {}
    for name, features in groups.items():
        if name in set(options.ignore) or (options.keep and name not in set(options.keep)):
            continue
        if options.sort_features:
            features = _sorted_and_unique(features, options)
        longest, skips = _setting_for(name, options.ngram), _setting_for(name, options.skips)
        prepared[name] = features + ngrams(features, longest, skips)
    return prepared


def _sorted_and_unique(features: list[Feature], options: Options) -> list[Feature]:
    table_size = 2 ** (options.bits + ((options.class_count or 1) - 1).bit_length())
    by_slot: dict[int, list[Feature]] = {}
    for feature in features:
        by_slot.setdefault(feature[0] % table_size, []).append(feature)
    return [min(by_slot[slot], key=lambda feature: feature[1]) for slot in sorted(by_slot)]


def _setting_for(group: str, settings: tuple[str, ...]) -> int:
    value = 0
    for setting in settings:
        if setting.isdigit():
            value = int(setting)
        elif setting[0] == group:
            value = int(setting[1:])
    return value


def ngrams(features: list[Feature], longest: int, skips: int = 0) -> list[Feature]:
    found = []
    for length in range(2, longest + 1):
        for gaps in product(range(skips + 1), repeat=length - 1):
            if sum(gaps) > skips:
                continue
            offsets = [index + sum(gaps[:index]) for index in range(length)]
            for start in range(len(features) - offsets[-1]):
                hashes = [features[start + offset][0] for offset in offsets]
                found.append((hash_sequence(hashes), 1.0))
    return found


def letter_terms(options: Options, group_names: list[str]) -> list[str]:
    """Expands wildcards over one example's groups: an absent group would yield nothing anyway."""
    letters = sorted(name for name in group_names if len(name) == 1 and " " <= name <= "~")
    keep_all = options.leave_duplicate_interactions
    expanded = []
    for term in _canonical(list(options.interactions), keep_all):
        wildcards = term.count(":")
        if keep_all:
            fillings = product(letters, repeat=wildcards)
        else:
            ordered = letters if wildcards <= 2 else letters[::-1]
            fillings = combinations_with_replacement(ordered, wildcards)
        for filling in map(iter, fillings):
            expanded.append("".join(next(filling) if mark == ":" else mark for mark in term))
    return _canonical(expanded, keep_all)


def _canonical(terms: list[str], keep_duplicates: bool) -> list[str]:
    kept: list[str] = []
    for term in sorted(terms, key=lambda term: (len(term), term)):
        if keep_duplicates or all(sorted(term) != sorted(earlier) for earlier in kept):
            kept.append(term)
    return [term if len(set(term)) == len(term) else "".join(sorted(term)) for term in kept]


def _crossed(term: str | tuple[str, ...], groups: Groups) -> list[Feature]:
    # A run of one group takes each unordered choice once.
    choices_per_run = [
        combinations_with_replacement(groups.get(name, []), len(list(run)))
        for name, run in groupby(term)
    ]
    features = []
    for runs in product(*choices_per_run):
        hashes, values = zip(*(feature for run in runs for feature in run), strict=True)
        features.append((hash_interaction(list(hashes)), math.prod(values)))
    return features
