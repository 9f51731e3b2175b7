"""Predict a character's Unicode category from its name. The data ships with Python."""

import sys
import time
import unicodedata

import pyarrow as pa

import leveret as lv

# Ideographs and syllables are named by number, so they would only flatter the result.
NUMBERED = ("CJK UNIFIED", "CJK COMPATIBILITY", "HANGUL SYLLABLE")


def characters() -> pa.Table:
    named = ((unicodedata.name(chr(code), ""), chr(code)) for code in range(sys.maxunicode + 1))
    rows = [(name, char) for name, char in named if name and not name.startswith(NUMBERED)]
    return pa.table(
        {
            "name": [name for name, _ in rows],
            "category": [unicodedata.category(char) for _, char in rows],
        }
    )


def main() -> None:
    table = characters()
    held_out = [row % 5 == 0 for row in range(len(table))]
    train, test = table.filter([not held for held in held_out]), table.filter(held_out)

    model = lv.OneAgainstAll(features={"name": lv.Text(ngrams=2)}, keep_names=True)
    started = time.perf_counter()
    model.fit(train, "category")
    seconds = time.perf_counter() - started
    print(f"Learned {len(model.classes_)} categories from {len(train):,} names in {seconds:.2f} s")

    result = model.evaluate(test, "category")
    print(
        f"On {result.rows:,} others: accuracy {result.accuracy:.3f}, log loss {result.log_loss:.3f}"
    )
    print("Signs of a currency symbol:", *model.top_features("Sc", 5)["feature"].to_pylist())
    names = ["LATIN CAPITAL LETTER HARE", "COMBINING HARE ABOVE", "LEVERET DIGIT SEVEN"]
    for name, category in zip(names, model.predict({"name": names}), strict=True):
        print(f"{name}: {category}")


if __name__ == "__main__":
    main()
