"""The answer for a text without a known word: the rates of the classes."""


def blank_scores(classes, labels, blanks):
    """Under the squared loss. The overall rates count as one more blank text."""
    among_blanks = [label for label, is_blank in zip(labels, blanks, strict=True) if is_blank]
    rates = [
        (among_blanks.count(name) + labels.count(name) / len(labels)) / (len(among_blanks) + 1)
        for name in classes
    ]
    return [2 * rate - 1 for rate in rates]
