"""covey predict --reasons and covey drift."""

import numpy as np
import polars as pl
import pytest

import covey
from tests.cli import test_commands
from tests.cli.test_commands import PENGUINS

cli = test_commands.cli
pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")
TABLE = covey.read_table(PENGUINS).drop_nulls()
X = TABLE.drop("species")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    members = [("booster", covey.GradientBoostingClassifier(n_estimators=10, random_state=0))]
    vote = covey.VotingClassifier(members, voting="soft").fit(X, TABLE["species"])
    covey.save(vote, path := tmp_path_factory.mktemp("models") / "species.covey")
    return path


def test_a_file_of_one_row_gets_the_reasons_that_it_has_in_the_library(cli, path):
    expected = covey.contributions(covey.load(path), X).top(2)
    X[200:201].write_csv("one.csv")
    [row] = cli("predict", path, "one.csv", "--reasons", 2).rows
    assert list(row)[-4:] == ["reason_1", "reason_1_effect", "reason_2", "reason_2_effect"]
    assert [row["reason_1"], row["reason_2"]] == expected.columns[200].tolist()
    assert float(row["reason_1_effect"]) == pytest.approx(expected.effects[200, 0])
    assert cli("predict", path, "one.csv", "--reasons", 0).status == 2


def test_the_command_says_what_the_effects_are_on(cli, path):
    assert "probability of the likeliest" in cli("predict", path, PENGUINS, "--reasons", 1).err
    covey.save(covey.GradientBoostingClassifier(n_estimators=2).fit(X, X["sex"]), "sex")
    assert f"raw score of {X['sex'].max()!r}" in cli("predict", "sex", PENGUINS, "--reasons", 1).err


@pytest.mark.parametrize("y", [TABLE["species"], TABLE["species"] == "Adelie", X["body_mass_g"]])
def test_a_score_on_training_rows_is_warned_of(cli, y):
    tree = covey.DecisionTreeRegressor if y.dtype.is_numeric() else covey.DecisionTreeClassifier
    table = X.with_columns(y=y).sample(fraction=1, shuffle=True, seed=0)
    for name, rows in {"early": table[:100], "even": table[::2]}.items():
        covey.save(tree(max_depth=2).fit(rows.drop("y"), rows["y"]), name)
    for name, rows in {"odd": table[1::2], "own": table[:100]}.items():
        rows.write_csv(f"{name}.csv")

    def warned(*arguments):
        result = cli(*arguments, "--target", "y", "--resamples", 99, "--json").json
        return [text.split(",")[0] for text in result["warnings"] if "flatters" in text]

    assert warned("evaluate", "early", "own.csv") == ["The model was fitted on these rows"]
    assert warned("evaluate", "even", "odd.csv") == []
    assert warned("compare", "even", "early", "odd.csv") == [
        "The second model was fitted on some of these rows"
    ]


def test_drift_is_printed_drawn_and_given_as_json(cli, path, tmp_path):
    X.with_columns(pl.col("body_mass_g") + 800).write_csv("new.csv")
    result = cli("drift", path, "new.csv", "--json", "--figure", "drift.png").json
    assert result["drifted"] == ["body_mass_g"]
    assert sorted(result["columns"]) == sorted(X.columns)
    assert (tmp_path / "drift.png").read_bytes().startswith(b"\x89PNG")
    assert "has drifted: 'body_mass_g'" in cli("drift", path, "new.csv").out
    assert "must end in .png" in cli("drift", path, "new.csv", "--figure", "new.csv").err
    X[:0].write_csv("empty.csv")
    assert "no rows" in cli("drift", path, "empty.csv").err


def test_a_model_with_no_summary_must_be_refitted_unless_its_trees_suffice(cli, path):
    vote = covey.load(path)
    for name, model in {"vote": vote, "booster": vote.estimators_[0]}.items():
        vars(model).pop("population_", None)
        covey.save(model, name)
        assert "must be refitted" in cli("drift", name, PENGUINS).err
    assert "must be refitted" in cli("predict", "vote", PENGUINS, "--reasons", 1).err
    assert cli("predict", "booster", PENGUINS, "--reasons", 1).rows[0]["reason_1"] in X.columns


def test_reasons_are_for_one_output(cli):
    covey.save(covey.DecisionTreeRegressor().fit(X, np.ones((len(X), 2))), "two")
    assert "has several" in cli("predict", "two", PENGUINS, "--reasons", 1).err


def test_every_command_refuses_an_unknown_metric_alike_before_it_opens_a_file(cli):
    for command in ("fit a.csv --target y", "evaluate m a.csv", "compare m n a.csv"):
        error = cli(*command.split(), "--metric", "auc").err
        assert error == "error: There is no metric 'auc'. Did you mean roc_auc?\n"


def test_help_shows_arguments_plainly(cli):
    shown = cli("drift", "--help").out
    assert "[OPTIONS] MODEL DATA\n" in shown
    assert "<str>" not in shown
