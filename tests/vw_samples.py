"""Seeded VW text with each kind of label."""

import random

CLASS_COUNT = 5
NAMES = ["oak", "elm", "fig", "ash", "yew"]


def features(rng: random.Random, hint: int, namespaces: tuple[str, ...]) -> str:
    """Every way to write a feature, with repeats, and one feature that reveals the label."""
    sections = []
    for namespace in rng.sample(namespaces, rng.randint(len(namespaces) - 1, len(namespaces))):
        scale = ":0.5" if namespace and rng.random() < 0.2 else ""
        forms = [
            f"w{rng.randrange(12)}",
            f"w{rng.randrange(12)}",
            f"{rng.randrange(9)}",
            f"é{rng.randrange(3)}:{rng.uniform(-2, 2):.3f}",
            f"v:{rng.uniform(1, 9):.2f}e-1",
            f":{rng.choice([0, 0.25, 1.5])}",
            f"hint{hint}",
        ]
        if not scale:  # VW leaves a string value unscaled.
            forms.append(f"colour:red{rng.randrange(3)}")
        sections.append(f"|{namespace}{scale} " + " ".join(rng.choices(forms, k=rng.randint(1, 4))))
    return " ".join(sections)


def single_lines(label_for, count: int = 80) -> str:
    rng = random.Random(1)
    lines = []
    for number in range(count):
        hint = rng.randrange(CLASS_COUNT)
        label = "" if number % 13 == 7 else label_for(rng, hint)
        tag = rng.choice(["", "", f"id{number}", f"'id{number} "])
        line = f"{label} {tag}{features(rng, hint, ('', 'a', 'ab', 'b', 'c'))}"
        lines.append(line + rng.choice(["\n"] * 8 + ["\r\n", "\n\n"]))
    return "".join(lines)


def pixel_lines(label_for, count: int = 80, seed: int = 4) -> str:
    """Long runs of numbered features, some of them spoiled in each way that a line can be."""
    rng, lines = random.Random(seed), []
    for number in range(count):
        hint = rng.randrange(CLASS_COUNT)
        lit = [at for at in range(rng.randrange(20), 150) if rng.random() < 0.7]
        fields = [f"{at}:{rng.randint(1, 255 if at % CLASS_COUNT == hint else 99)}" for at in lit]
        oddities = ["70:3", "4000:2", "word", "90", "61:-0.25", "033:7", "80:0", "100:1000"]
        for oddity in rng.sample(oddities, rng.choice([0, 0, 1, 3]) if number else 0):
            fields.insert(rng.randrange(len(fields)), oddity)
        if number % 11 == 5:
            fields = rng.sample(fields, rng.choice([0, 3, 70]))
        label = "" if number % 13 == 7 else label_for(rng, hint)
        lines.append(f"{label} |p {' '.join(fields)} |a w{rng.randrange(4)}\n")
    return "".join(lines)


def importance(rng: random.Random) -> str:
    return rng.choice(["", "", "", " 0.5", " 3", " 0"])


def real_label(rng: random.Random, hint: int) -> str:
    extra = " 2 0.25" if rng.random() < 0.1 else importance(rng)
    return f"{hint / 2 - 1 + rng.gauss(0, 0.2):.3f}{extra}"


def sign_label(rng: random.Random, hint: int) -> str:
    return f"{1 if hint > 2 else -1}{importance(rng)}"


def class_label(rng: random.Random, hint: int) -> str:
    return f"{hint + 1}{importance(rng)}"


def named_label(rng: random.Random, hint: int) -> str:
    return f"{NAMES[hint]}{importance(rng)}"


def cost(rng: random.Random, position: int, hint: int) -> float:
    return abs(position - hint) / 2 + rng.choice([0, 0, 0.25])


def cost_label(rng: random.Random, hint: int) -> str:
    listed = rng.sample(range(CLASS_COUNT), rng.randint(1, CLASS_COUNT))
    if rng.random() < 0.1:
        return " ".join(str(position + 1) for position in listed)
    return " ".join(f"{position + 1}:{cost(rng, position, hint)}" for position in listed)


def blocks(count: int = 30) -> str:
    rng = random.Random(2)
    lines = []
    for _ in range(count):
        hint = rng.randrange(CLASS_COUNT)
        if rng.random() < 0.8:
            lines.append(f"shared {features(rng, hint, ('s', 'a'))}")
        for position in rng.sample(range(CLASS_COUNT), rng.randint(1, 4)):
            label = f"{position + 1}:{cost(rng, position, hint)}"
            lines.append(f"{label} {features(rng, position, ('a', 'b', ''))}")
        lines.append("")
    return "\n".join(lines)


def count_label(rng: random.Random, hint: int) -> str:
    return f"{rng.randrange(1 + 2 * hint)}{importance(rng)}"


def set_label(rng: random.Random, hint: int) -> str:
    return ",".join(map(str, sorted({hint, rng.randrange(CLASS_COUNT)})))
