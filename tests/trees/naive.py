"""Trees the slow and obvious way, to hold the kernel against."""

from collections import deque
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import xlogy

MISSING_INTEGER = np.iinfo(np.int64).min


def all_questions(X, categorical=()):
    """Return a row for each possible split, which is true for the rows that go left."""
    questions = []
    for index, column in enumerate(X.T):
        missing = np.isnan(column)
        values = np.unique(column[~missing])
        if index in categorical:
            subsets = (s for size in range(len(values)) for s in combinations(values, size + 1))
            answers = [np.isin(column, subset) for subset in subsets]
        else:
            answers = [column <= value for value in values]
        questions += answers + [answer | missing for answer in answers if missing.any()]
    return np.array(questions)


@dataclass
class Grower:
    """Tries every question in every node.

    Each row has some statistics, of which the first is its weight. ``score`` maps their sums over
    a leaf to its merit, and a split gains the merit of its two sides less that of the whole.
    """

    questions: np.ndarray
    statistics: np.ndarray
    score: object
    max_depth: int | None = None
    max_leaves: int | None = None
    min_split_rows: int = 2
    min_leaf_rows: int = 1
    min_leaf_weight: float = 0.0
    min_gain: float = 0.0

    def gains(self, rows):
        answers, own = self.questions[:, rows], self.statistics[rows]
        left, right, n_left = answers @ own, ~answers @ own, answers.sum(axis=1)
        allowed = np.minimum(n_left, len(rows) - n_left) >= self.min_leaf_rows
        allowed &= np.minimum(left[:, 0], right[:, 0]) >= self.min_leaf_weight
        allowed &= len(rows) >= self.min_split_rows
        whole = self.score(own.sum(axis=0, keepdims=True))
        gains = np.zeros(len(answers))
        gains[allowed] = self.score(left[allowed]) + self.score(right[allowed]) - whole
        return np.where(gains > 1e-12 * abs(whole), gains, 0)

    def halves(self, rows, question):
        goes_left = self.questions[question, rows]
        return [rows[goes_left], rows[~goes_left]]

    def grow(self, shallow_first=False):
        """Make the best split, again and again, and return the rows of each leaf."""

        def leaf(rows, depth):
            gains = self.gains(rows)
            is_open = gains.max() > self.min_gain and depth != self.max_depth
            turn = (is_open, -depth * shallow_first, gains.max())
            return turn, depth, rows, gains.argmax()

        leaves = [leaf(np.arange(len(self.statistics)), 0)]
        while len(leaves) != self.max_leaves and leaves[-1][0][0]:
            _, depth, rows, question = leaves.pop()
            leaves += [leaf(half, depth + 1) for half in self.halves(rows, question)]
            leaves.sort(key=lambda each: each[0])
        return [rows for _, _, rows, _ in leaves]

    def grow_symmetric(self):
        """Ask one question a level, in the leaves where it gains."""
        leaves = [np.arange(len(self.statistics))]
        for _ in range(self.max_depth):
            gains = np.array([self.gains(rows) for rows in leaves])
            question = gains.sum(axis=0).argmax()
            leaves = [
                part
                for rows, gain in zip(leaves, gains[:, question], strict=True)
                for part in (self.halves(rows, question) if gain > self.min_gain else [rows])
            ]
        return leaves

    def row_sums(self, leaves):
        """Return the sums of each row's leaf."""
        sums = np.empty_like(self.statistics)
        for rows in leaves:
            sums[rows] = self.statistics[rows].sum(axis=0)
        return sums


def squares_score(sums):
    """The squared error of outputs, or the Gini impurity of class indicators."""
    return (sums[:, 1:] ** 2).sum(axis=1) / sums[:, 0]


def entropy_score(sums):
    """The entropy of class indicators, or the Poisson deviance of counts."""
    return xlogy(sums[:, 1:], sums[:, 1:] / sums[:, :1]).sum(axis=1)


def column_edges(flat):
    """Return each column's edges from a set's arrays, or None for a column of categories."""
    pools = [deque(flat["float_edges"]), deque(flat["integer_edges"])]
    return [
        np.array([pools[kind].popleft() for _ in range(int(n_bins) - 2)], "dq"[kind])
        if kind < 2
        else None
        for kind, n_bins in zip(flat["column_kinds"], flat["column_bins"], strict=True)
    ]


def bins_of(values, edges):
    """Return 0 for a missing value; else one more than its code, or than the edges below it."""
    missing = np.isnan(values) if values.dtype.kind == "f" else values == MISSING_INTEGER
    return np.where(missing, 0, 1 + (values if edges is None else np.searchsorted(edges, values)))


def each_tree(flat):
    names = "flags columns thresholds categories values value_rows covers gains".split()  # noqa: SIM905
    starts = np.zeros(len(names), int)
    for lengths in flat["lengths"]:
        ends = starts + lengths
        yield {name: flat[name][a:b] for name, a, b in zip(names, starts, ends, strict=True)}
        starts = ends


def find_leaves(tree, bins):
    """Send the rows down a tree whose nodes are stored level by level."""
    splits = zip(tree["flags"], tree["columns"], tree["thresholds"], strict=True)
    levels = deque(tree["categories"])
    leaves, n_leaves = np.empty(len(bins), int), 0
    nodes = deque([(len(tree["flags"]) > 0, np.arange(len(bins)))])
    while nodes:
        is_split, rows = nodes.popleft()
        if not is_split:
            leaves[rows] = n_leaves
            n_leaves += 1
            continue
        flags, column, threshold = next(splits)
        own, missing_right = bins[rows, column], bool(flags & 1)
        if flags & 2:
            right = np.isin(own, [levels.popleft() for _ in range(threshold)]) != missing_right
        else:
            right = np.where(own == 0, missing_right, own > threshold)
        nodes += [(flags & 4, rows[~right]), (flags & 8, rows[right])]
    return leaves


def traverse(flat, features):
    """Return each row's leaf in each tree, and the sums of the leaves' values."""
    edges = column_edges(flat)
    bins = np.column_stack([bins_of(features.column(j), own) for j, own in enumerate(edges)])
    n_outputs = int(flat["n_outputs"][0])
    sums, all_leaves = np.zeros((len(bins), n_outputs)), []
    for index, tree in enumerate(each_tree(flat)):
        leaves = find_leaves(tree, bins)
        values = tree["values"][tree["value_rows"][leaves] if len(tree["value_rows"]) else leaves]
        sums[:, slice(None) if values.shape[1] > 1 else [index % n_outputs]] += values
        all_leaves.append(leaves)
    return np.column_stack(all_leaves), sums
