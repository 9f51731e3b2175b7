"""Merging models, and what was noted about them."""

from statistics import fmean

from leveret._core import Model, shape
from leveret._spec.notes import notes_of, set_notes


def merged(parts: list[Model], base: Model | None, *, in_rounds: bool = False) -> Model:
    """In rounds, the parts are like samples of one table, and are merged again and again."""
    _refuse_other_columns([*parts, *([base] if base else [])])
    notes = list(map(notes_of, parts))
    if base is None and all(own.arguments and own.arguments["bits"] is None for own in notes):
        # Automatic bits follow the number of classes, which differs from part to part.
        bits = [part.options()["bits"] for part in parts]
        parts = [
            part.with_fewer_bits(min(bits)) if own > min(bits) else part
            for part, own in zip(parts, bits, strict=True)
        ]
    model = Model.merge(parts, base, in_rounds and _gives_one_value(parts[0]))
    rows = [
        part.status().rows_learned * bool(own.threshold)
        for part, own in zip(parts, notes, strict=True)
    ]
    threshold = round(fmean([own.threshold or 0 for own in notes], rows), 6) if any(rows) else None
    left_out = sorted({name for own in notes for name in own.left_out}) or ()
    set_notes(model, notes[0]._replace(history=(), left_out=left_out, threshold=threshold))
    return model


def _refuse_other_columns(models: list[Model]) -> None:
    """One model may have left out an identifier that another saw too few rows to recognise."""
    given = [
        {*(each["name"] for each in columns), *notes_of(model).left_out}
        for model in models
        if (columns := (model.layout() or {}).get("columns"))
    ]
    if strays := {name for own in given for name in own ^ given[0]}:
        raise ValueError(f"cannot merge models that differ in features: column {min(strays)!r}")


def _gives_one_value(model: Model) -> bool:
    """A lean towards rare labels helps in choosing among answers, but spoils a rate or a mean."""
    own = shape(model.options()["reduction"])
    return not own.per_class and own.label != "candidates"
