"""Merging models, and what was noted about them."""

from leveret._core import Model, shape
from leveret._spec.metadata import metadata_of, note, stored_arguments


def merged(parts: list[Model], base: Model | None, *, in_rounds: bool = False) -> Model:
    """In rounds, the parts are like samples of one table, and are merged again and again."""
    _refuse_other_columns([*parts, *([base] if base else [])])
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
    if left_out := {name for part in parts for name in metadata_of(part).get("left_out", ())}:
        note(model, "left_out", sorted(left_out))
    chosen = [
        (threshold, part.status().rows_learned)
        for part in parts
        if (threshold := metadata_of(part).get("threshold")) is not None
    ]
    if chosen:
        mean = sum(own * rows for own, rows in chosen) / sum(rows for _, rows in chosen)
        note(model, "threshold", round(mean, 6))
    return model


def _refuse_other_columns(models: list[Model]) -> None:
    """One model may have left out an identifier that another saw too few rows to recognise."""
    given = [
        {*(each["name"] for each in columns), *metadata_of(model).get("left_out", ())}
        for model in models
        if (columns := (model.layout() or {}).get("columns"))
    ]
    if strays := {name for own in given for name in own ^ given[0]}:
        raise ValueError(f"cannot merge models that differ in features: column {min(strays)!r}")


def _gives_one_value(model: Model) -> bool:
    """A lean towards rare labels helps in choosing among answers, but spoils a rate or a mean."""
    own = shape(model.options()["reduction"])
    return not own.per_class and own.label != "candidates"
