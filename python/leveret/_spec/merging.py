"""Merging models, and what was noted about them."""

from leveret._core import Model, shape
from leveret._spec.notes import notes_of, set_notes


def merged(parts: list[Model], base: Model | None, *, in_rounds: bool = False) -> Model:
    """`in_rounds` is for distributed training, which merges samples of one table many times."""
    _refuse_other_columns([*parts, *([base] if base else [])])
    notes = list(map(notes_of, parts))
    if base is None and all(own.arguments and own.arguments["bits"] is None for own in notes):
        # Automatic bits follow the number of classes, which differs from part to part.
        bits = [part.options()["bits"] for part in parts]
        parts = [
            part.with_fewer_bits(min(bits)) if own > min(bits) else part
            for part, own in zip(parts, bits, strict=True)
        ]
    # The default merge leans towards rare labels. That helps in choosing among answers, but over
    # many rounds it would bias a model that predicts one rate or mean.
    form = shape(parts[0].options()["reduction"]) if parts and in_rounds else None
    has_one_output = bool(form and not form.per_class and form.label != "candidates")
    model = Model.merge(parts, base, has_one_output)
    # The threshold is the mean of those that were chosen, weighted by rows.
    pairs = zip(parts, notes, strict=True)
    rows = [part.status().rows_learned if own.threshold else 0 for part, own in pairs]
    total = sum((own.threshold or 0) * count for own, count in zip(notes, rows, strict=True))
    threshold = round(total / sum(rows), 6) if any(rows) else None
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
