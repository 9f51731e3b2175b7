"""The label tree's beam search, and a reader of the nodes in a model file."""

import json
import math
import struct
from dataclasses import dataclass

from .pruned import read_table


@dataclass
class Node:
    is_leaf: bool
    first: int
    biases: list[float]
    weights: dict[int, dict[int, float]]  # by slot and child

    def scores(self, row):
        return [
            bias + sum(self.weights.get(key, {}).get(child, 0.0) * x for key, x in row.items())
            for child, bias in enumerate(self.biases)
        ]


class Tree:
    """As docs/model-format.md describes it."""

    def __init__(self, content: bytes):
        (length,) = struct.unpack_from("<I", content, 12)
        self._content, self._at = content, 16 + length
        self.names = json.loads(content[16 : self._at])["labels"]["classes"]["names"]
        count, _, self.gain, *_ = self._take("2I5f")
        self.labels, self.nodes = self._take(f"{len(self.names)}I"), []
        for _ in range(count):
            is_leaf, children, first = self._take("3I")
            biases = self._take(f"{children}f")
            weights, self._at = read_table(content, self._at)
            self.nodes.append(Node(is_leaf, first, biases, weights))

    def _take(self, layout):
        values = struct.unpack_from("<" + layout, self._content, self._at)
        self._at += struct.calcsize("<" + layout)
        return values

    def search(self, slots, width=10):
        """The worth of each label reached, for a dict of slots and values."""
        row = {slot: x * self.gain for slot, x in slots.items()}
        beam, found = [(0.0, 0)], {}
        while beam:
            children = []
            for before, at in beam:
                node = self.nodes[at]
                for child, score in enumerate(node.scores(row), node.first):
                    worth = before + score / 1000 - max(0, 1 - score) ** 3
                    if node.is_leaf:
                        found[self.names[self.labels[child]]] = worth
                    else:
                        children.append((worth, child))
            beam = sorted(children, key=lambda each: (-each[0], each[1]))[:width]
        return found


def tf_idf(texts, text):
    """The value of each word of a text, with weights in eighths."""
    counts = {word: sum(word in other.split() for other in texts) for word in text.split()}
    values = {
        word: text.split().count(word) * round(8 + 8 * math.log((1 + len(texts)) / (1 + count)))
        for word, count in counts.items()
    }
    return {word: value / math.hypot(*values.values()) for word, value in values.items()}
