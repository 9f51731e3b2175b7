"""WordNet's nouns and verbs with their broader terms as labels, and a simulated catalogue."""

import random
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

TEST_ROWS = 15_000


def _words(text: str) -> str:
    return " ".join(re.findall("[a-z]+", text.lower()))


def _synsets(wordnet: Path) -> tuple[dict[str, str], dict[str, str], dict[str, list[str]]]:
    """By key: the name, the text and the keys of the broader terms."""
    names, texts, parents = {}, {}, {}
    for pos in ("noun", "verb"):
        for line in (wordnet / f"data.{pos}").read_text("latin1").splitlines():
            if line.startswith(" "):
                continue
            head, gloss = line.split("|", 1)
            offset, _, kind, count, *rest = head.split()
            key, lemmas = f"{offset} {kind}", rest[: 2 * int(count, 16) : 2]
            names[key], texts[key] = (
                f"{lemmas[0]}.{kind}.{offset}",
                _words(" ".join([*lemmas, gloss])),
            )
            parents[key] = re.findall(r" @i? (\d{8} [nv])", head)
    return names, texts, parents


def _write(stem: Path, texts: list[str], sets: list[list[str]], *, lists: bool) -> None:
    # Shuffled, so that the order of the numbers says nothing.
    vocabulary = sorted({name for own in sets for name in own})
    random.Random(1).shuffle(vocabulary)
    number = {name: at for at, name in enumerate(vocabulary, int(not lists))}
    labels = [sorted(number[name] for name in own) for own in sets]
    column = {"labels": labels} if lists else {"label": [own[0] for own in labels]}
    for part, rows in (("train", slice(TEST_ROWS, None)), ("test", slice(TEST_ROWS))):
        pq.write_table(pa.table({"text": texts, **column})[rows], f"{stem}.{part}.parquet")


def write(folder: Path, wordnet: Path) -> None:
    names, texts, parents = _synsets(wordnet)

    def ancestors(key: str) -> list[str]:
        found, waiting = set(), list(parents[key])
        while waiting:
            if (other := waiting.pop()) not in found:
                found.add(other)
                waiting += parents[other]
        return [names[other] for other in found - {key}]

    keys = [key for key in names if parents[key]]
    random.Random(0).shuffle(keys)
    rows = [texts[key] for key in keys]
    _write(folder / "hypernyms", rows, [[names[parents[key][0]]] for key in keys], lists=False)
    _write(folder / "ancestors", rows, [ancestors(key) for key in keys], lists=True)


def catalogue(labels: np.ndarray, seed: int) -> pa.Table:
    """A row per label: a word for its department, aisle and shelf, two for itself, and noise."""
    import pyarrow.compute as pc

    draws = np.random.default_rng(seed).integers(1 << 30, size=(8, len(labels)))
    groups = [labels // 4096, labels // 256, labels // 16, labels, labels]
    numbers = [3 * group + draw % 3 for group, draw in zip(groups, draws, strict=False)]
    words = [
        pc.binary_join_element_wise(letter, pa.array(own).cast(pa.string()), "")
        for letter, own in zip("dasiinnn", [*numbers, *(draws[5:] % 5000)], strict=True)
    ]
    return pa.table({"text": pc.binary_join_element_wise(*words, " "), "label": labels})
