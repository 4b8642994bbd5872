"""The derived columns of docs/model-format.md, worked out for one row with nothing of covey."""

import operator
import re
import unicodedata
from itertools import pairwise

import numpy as np
from sklearn.utils import murmurhash3_32

WORD = r"[^\s!-&(-/:-@\[-`{-~\u2010-\u2018\u201a-\u205e\u3001-\u3003\u3008-\u3011\u0964]+|[!?]"


def key_means(step, values):
    codes = []
    for position, levels in zip(step.positions, step.levels, strict=True):
        known = {level: code for code, level in enumerate([*levels.tolist(), None])}
        value = values[position]
        codes.append(known.get(None if value is None else float(value), len(known)))
    for cross, keys, statistics in zip(step.crosses, step.keys, step.statistics, strict=True):
        key = 0
        for place in cross:
            key = key * (len(step.levels[place]) + 2) + codes[place]
        yield from statistics[keys == key].sum(axis=0)


def group_offsets(step, values):
    pairs = zip(step.categories, step.numbers, step.units, step.means, strict=True)
    for category, number, unit, means in pairs:
        level = -1 if values[category] is None else values[category]
        yield (numbers(values, [number])[0] - means[level]) / unit


def arithmetic(step, values):
    amounts = numbers(values, step.positions) / step.units
    operations = [operator.truediv, operator.mul, operator.sub, operator.add]
    for formula in step.formulas:
        result = amounts[formula[0]]
        for operation, place in formula[1:].reshape(-1, 2):
            result = operations[operation](result, amounts[place])
        yield result


def rotation(step, values):
    scaled = (numbers(values, step.positions) - step.centres) / step.units
    return (np.nan_to_num(scaled.clip(-3, 3)) @ step.matrix).astype(np.float32)


def neighbours(step, values):
    distances = np.linalg.norm(step.landmarks.astype(float) - rotation(step.space, values), axis=1)
    nearest = distances.argsort(kind="stable")[:13]
    relative = distances[nearest] / (distances[nearest[-1]] + 1e-6)
    weights = ((relative + 0.2) ** -2 - 1.2**-2 + 1e-9) * step.weights[nearest]
    for count in (3, 12):
        yield from np.average(step.targets[nearest[:count]], 0, weights[:count])
    yield distances.min()


def text_scores(step, text):
    def hashes(tokens):
        return {abs(murmurhash3_32(token)) % 2**20 for token in tokens}

    folded = unicodedata.normalize("NFKC", (text or "")[:20_000]).casefold().replace("’", "'")
    words = re.findall(WORD, folded)
    counted = [(one, 1) for one in hashes([*words, *map(" ".join, pairwise(words))])]
    for word in set(words):
        runs = [f" {word} "[at : at + n] for n in range(1, 5) for at in range(len(word) + 3 - n)]
        counted += [(one, 0.3) for one in hashes(runs)]
    total = np.zeros(step.coefficients.shape[1])
    for one, worth in counted:
        total += worth * step.coefficients[step.hashes == one].sum(axis=0)
    return total / (np.linalg.norm([worth for _, worth in counted]) or 1)


def numbers(values, positions):
    return np.array([values[position] for position in positions], float)


def widened(steps, values, cells):
    """Return the encoded ``values`` and their derived columns. Texts are read from ``cells``."""
    readers = {
        "KeyMeans": key_means,
        "GroupOffsets": group_offsets,
        "Arithmetic": arithmetic,
        "Rotation": rotation,
        "Neighbours": neighbours,
    }
    more = []
    for step in steps:
        is_text = step.kind == "TextScores"
        more += list(
            text_scores(step, cells[step.position]) if is_text else readers[step.kind](step, values)
        )
    return values + [None if np.isnan(value) else float(np.float32(value)) for value in more]
