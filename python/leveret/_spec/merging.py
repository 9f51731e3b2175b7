"""Merging models, and what was noted about them."""

from leveret._core import Model, shape
from leveret._spec.metadata import metadata_of, note, stored_arguments


def merged(parts: list[Model], base: Model | None, *, in_rounds: bool = False) -> Model:
    """In rounds, the parts are like samples of one table, and are merged again and again."""
    arguments = list(map(stored_arguments, parts))
    if base is None and all("bits" in own and own["bits"] is None for own in arguments):
        # Automatic bits follow the number of classes, which differs from part to part.
        bits = [part.options()["bits"] for part in parts]
        parts = [
            part.with_fewer_bits(min(bits)) if own > min(bits) else part
            for part, own in zip(parts, bits, strict=True)
        ]
    model = Model.merge(parts, base, in_rounds and _gives_one_value(parts[0]))
    if metadata_of(model).get("history"):  # of one part alone
        note(model, "history", [])
    chosen = [
        (threshold, part.status().rows_learned)
        for part in parts
        if (threshold := metadata_of(part).get("threshold")) is not None
    ]
    if chosen:
        mean = sum(own * rows for own, rows in chosen) / sum(rows for _, rows in chosen)
        note(model, "threshold", round(mean, 6))
    return model


def _gives_one_value(model: Model) -> bool:
    """A lean towards rare labels helps in choosing among answers, but spoils a rate or a mean."""
    own = shape(model.options()["reduction"])
    return not own.per_class and own.label != "candidates"
