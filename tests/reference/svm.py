"""The linear support vector machine of `SVM` and of a label tree's nodes."""

BIAS = 0.3


def svm(rows, signs, cost, passes=300, weights=None):
    """Dual coordinate descent on the squared hinge. Rows are dicts; gives weights and the bias."""
    found, alphas = {"bias": 0.0}, [0.0] * len(rows)
    slacks = [1 / (2 * cost * weight) for weight in weights or [1] * len(rows)]
    for _ in range(passes):
        for at, (row, sign, slack) in enumerate(zip(rows, signs, slacks, strict=True)):
            x = row | {"bias": BIAS}
            score = sum(found.get(name, 0.0) * value for name, value in x.items())
            gradient = sign * score - 1 + slack * alphas[at]
            alpha = max(0.0, alphas[at] - gradient / (sum(v * v for v in x.values()) + slack))
            for name, value in x.items():
                found[name] = found.get(name, 0.0) + (alpha - alphas[at]) * sign * value
            alphas[at] = alpha
    return found, found.pop("bias") * BIAS
