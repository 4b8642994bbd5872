"""Tables to report on, and a reader of the page."""

import re
from html.parser import HTMLParser

import numpy as np
import polars as pl

import covey
from covey.report.gathering import gather
from covey.report.rows import read_rows

ODD_NAMES = ["<b>", "$a$", "顧客の年齢", "تاريخ", "long_" * 40]


def table(n_rows, seed=0):
    """Return a signal beside noise and an ID, and a target whose own noise is 0.5."""
    rng = np.random.default_rng(seed)
    X = pl.DataFrame(
        {
            "signal": rng.normal(size=n_rows),
            "shop": rng.choice(["north", "south", None], n_rows).tolist(),
            "row_id": rng.permutation(n_rows) + 0.5,
        }
    )
    y = 2 * X["signal"] + (X["shop"] == "north").fill_null(False) + rng.normal(0, 0.5, n_rows)
    return X, y.alias("price")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.attributes, self.texts, self.section = html, set(), [], {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        if tag == "section":
            self.section = dict(attributes)["id"]

    def handle_data(self, data):
        if data.strip():
            self.texts.setdefault(self.section, []).append(data.strip())

    def __getitem__(self, section):
        return " ".join(self.texts[section])

    def numbers_after(self, section, label, count=1):
        rest = self[section].split(label, 1)[1].replace("−", "-").replace(",", "")
        return [float(text) for text in re.findall(r"-?\d+\.?\d*", rest)[:count]]

    @property
    def drivers(self):
        texts = self.texts["summary"]
        rows = texts[texts.index("How much it matters") + 1 : texts.index("Beware")]
        return rows[: len(rows) // 2 * 2 : 2]

    @property
    def headline(self):
        return self.numbers_after("accuracy", "is better")[0]


def report(model, X, y, folder, **roles):
    covey.write_report(model, X, y, folder / "report.html", **roles)
    return Page((folder / "report.html").read_text("utf-8"))


def judged(model, X, y, **roles):
    return gather(model, read_rows(model, X, y, **roles), 0)


def booster(**settings):
    return covey.GradientBoostingRegressor(**{"n_estimators": 30, "random_state": 0} | settings)
