import contextlib
import copy
import datetime as dt
import errno
import hashlib
import json
import os
import random
import re
import signal
import sys
import warnings
import zipfile
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import covey
from covey.data.files import source
from tests.store.models import ESTIMATORS, answers, fitted, rich_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PER_TRAINING_ROW = {"oof_predictions_", "oob_prediction_", "oob_decision_function_", "held_out_"}
NOT_SAVED = PER_TRAINING_ROW | {"member_seconds_"}  # the same seed must give the same file
NEW_ROWS = rich_table(20, seed=1)[0]
X = np.random.default_rng(0).normal(size=(60, 2))
Y = X @ [2, 1]
fitted = cache(fitted)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.covey"


def reloaded(model, path, trusted=None):
    covey.save(model, path)
    return covey.load(path, trusted)


def shown(value):
    return re.sub(" at 0x[0-9a-fA-F]+", "", repr(value))


def entries_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_entries(path, entries, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)


def write_with_checksums(path, entries, manifest):
    """Alter a file as somebody would who knows the format."""
    parts = [entries[f"parts/{number}"] for number in range(len(manifest["parts"]))]
    text = json.dumps(manifest | {"parts": [hashlib.sha256(p).hexdigest() for p in parts]}).encode()
    signed = {"manifest.json": text, "manifest.sha256": hashlib.sha256(text).hexdigest()}
    write_entries(path, entries | signed)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_comes_back_whole(name, path):
    model = fitted(name)
    loaded = reloaded(model, path)
    assert type(loaded) is type(model)
    np.testing.assert_equal(answers(loaded, NEW_ROWS), answers(model, NEW_ROWS))
    assert repr(loaded.get_params()) == repr(model.get_params())
    learnt = {key for key in vars(model) if key.endswith("_") and not key.startswith("_")}
    for key in learnt - NOT_SAVED:
        assert shown(getattr(loaded, key)) == shown(getattr(model, key)), key
    assert not NOT_SAVED & set(vars(loaded))
    saved = path.read_bytes()
    covey.save(loaded, path)
    assert path.read_bytes() == saved


def test_a_bag_of_other_members_keeps_its_draws(path):
    member = covey.VotingClassifier([("tree", covey.DecisionTreeClassifier())], voting="soft")
    bag = covey.BaggingClassifier(member, 8, max_samples=3, max_features=1, random_state=0)
    loaded = reloaded(bag.fit(X, Y > 0), path)
    assert len({type(member) for member in loaded.estimators_}) == 2  # some drew one class
    np.testing.assert_array_equal(loaded.predict_proba(X), bag.predict_proba(X))
    np.testing.assert_array_equal(loaded.estimators_samples_, bag.estimators_samples_)
    np.testing.assert_array_equal(loaded.estimators_features_, bag.estimators_features_)


def test_a_loaded_forest_grows_on_and_holds_no_groups(path):
    forest = covey.RandomForestRegressor(5, warm_start=True, random_state=0)
    groups = np.arange(len(X)) // 2
    loaded = reloaded(forest.fit(X, Y, groups=groups), path)
    assert not hasattr(loaded, "row_units_")
    for model in (forest, loaded):
        model.set_params(n_estimators=9).fit(X, Y, groups=groups)
    np.testing.assert_array_equal(loaded.predict(X), forest.predict(X))


@pytest.mark.parametrize(
    "parameters",
    [
        {"loss": "absolute_error"},
        {"loss": "huber"},
        {"loss": "poisson"},
        {"loss": "quantile", "quantile": [0.1, 0.9]},
        {"loss": lambda y, raw: (raw - y, np.ones_like(raw))},
        {"categorical_method": "target", "categorical_features": [0]},
    ],
)
def test_every_kind_of_booster(parameters, path):
    levels = np.round(X * 2)
    model = covey.GradientBoostingRegressor(n_estimators=5, **parameters).fit(levels, np.exp(Y))
    loaded = reloaded(model, path)
    np.testing.assert_array_equal(loaded.predict(levels), model.predict(levels))
    if callable(model.loss):
        with pytest.raises(ValueError, match=r"cannot be refitted.*<lambda>"):
            loaded.fit(levels, Y)


def test_equal_fits_give_equal_bytes(tmp_path):
    for name in "ab":
        covey.save(fitted.__wrapped__("StackingRegressor"), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([2**53 + 1, -1]),
        np.array([1, 2], np.uint8),
        np.array([1.0, 2.0], np.float32),
        np.array(["01", "1"]),
        np.array(["no", "yes"], object),
    ],
    ids=repr,
)
def test_labels_keep_their_values_and_type(labels, path):
    y = labels[(Y > 0).astype(int)]
    model = covey.DecisionTreeClassifier(class_weight={labels[0]: 2.0}).fit(X, y)
    loaded = reloaded(model, path)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert loaded.class_weight == {labels[0]: 2.0}


def test_odd_parameters_are_kept(path):
    odd = {1: (float("inf"), {2}), "a": [dt.date(2024, 1, 2), b"x", np.datetime64("2024-01-02")]}
    model = covey.DecisionTreeClassifier().fit(X, Y > 0).set_params(class_weight=odd)
    assert reloaded(model, path).class_weight == odd


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_random_generator_goes_on_where_it_was(make, path):
    model = covey.DecisionTreeRegressor(random_state=make(3)).fit(X, Y)
    assert reloaded(model, path).random_state.random() == model.random_state.random()


def stack(**parameters):
    members = [(f"depth{d}", covey.DecisionTreeRegressor(max_depth=d)) for d in (1, 3)]
    return covey.StackingRegressor(members, **parameters)


@pytest.mark.parametrize(
    "cv",
    [KFold(3, shuffle=True, random_state=1), list(KFold(3).split(X))],
    ids=["splitter", "pairs"],
)
def test_a_loaded_model_refits_on_the_same_folds(cv, path):
    model = stack(cv=cv).fit(X, Y)
    assert clone(reloaded(model, path)).fit(X, Y).cv_score_ == model.cv_score_


def test_code_is_kept_by_name_only(path):
    class Halves(KFold):
        pass

    model = stack(cv=Halves(2)).fit(X, Y)
    loaded = reloaded(model, path)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match=r"cannot be refitted.*'Halves'"):
        loaded.fit(X, Y)


def test_members_from_other_libraries_need_trust(path, monkeypatch):
    members = [("ridge", make_pipeline(StandardScaler(), Ridge()))]
    model = covey.StackingRegressor(members, final_estimator=Ridge()).fit(X, Y)
    covey.save(model, path)
    for too_little in (None, [], [Ridge], ["skl"]):
        with pytest.raises(ValueError, match=r"trusted=\[.*StandardScaler"):
            covey.load(path, too_little)
    for enough in (True, "sklearn", [Ridge, "sklearn.preprocessing.StandardScaler"]):
        np.testing.assert_array_equal(covey.load(path, enough).predict(X), model.predict(X))
    monkeypatch.setitem(sys.modules, "skops.io", None)
    with pytest.raises(ImportError, match="the extra 'skops': pip install skops"):
        covey.load(path, True)


def test_boosting_libraries_as_members(path):
    xgboost, lightgbm = pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")
    members = [
        ("xgboost", xgboost.XGBClassifier(n_estimators=3, n_jobs=1)),
        ("lightgbm", lightgbm.LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1)),
        ("linear", LogisticRegression()),
    ]
    model = covey.VotingClassifier(members, voting="soft").fit(X, np.where(Y > 0, "yes", "no"))
    loaded = reloaded(model, path, ["xgboost", "lightgbm", "sklearn", "collections.OrderedDict"])
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_covey_step_of_a_pipeline_is_stored_as_itself(path):
    model = make_pipeline(StandardScaler(), covey.DecisionTreeRegressor()).fit(X, Y)
    loaded = reloaded(model, path, [StandardScaler])
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize("as_memory", [str, joblib.Memory])
def test_a_pipeline_keeps_its_parameters_and_refits_alike(as_memory, path, tmp_path):
    folder = str(tmp_path / "cache")
    validation = {"X_val": X[:20] + 1, "y_val": Y[:20]}
    with config_context(enable_metadata_routing=True):
        booster = covey.GradientBoostingRegressor(n_estimators=3)
        booster.set_fit_request(X_val=True, y_val=True)
        model = make_pipeline(StandardScaler(), booster, transform_input=["X_val"])
        model.fit(X, Y, **validation).set_params(memory=as_memory(folder))
    loaded = reloaded(model, path, [StandardScaler])
    assert (loaded.transform_input, loaded.memory) == (["X_val"], folder)
    with config_context(enable_metadata_routing=True):
        again = clone(loaded).set_params(memory=None).fit(X, Y, **validation)
    np.testing.assert_array_equal(again[-1].validation_score_, booster.validation_score_)


def test_set_output_and_a_series_of_directions_are_kept(path):
    booster = covey.GradientBoostingRegressor(n_estimators=2, monotonic_cst=pd.Series({"b": -1}))
    frame = pd.DataFrame(X, columns=["a", "b"])
    vote = covey.VotingRegressor([("one", booster)]).set_output(transform="pandas").fit(frame, Y)
    loaded = reloaded(vote, path)
    pd.testing.assert_frame_equal(clone(loaded).fit_transform(frame, Y), vote.transform(frame))


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    path.write_bytes(b"old")
    search = GridSearchCV(covey.DecisionTreeRegressor(), {"max_depth": [1]}, cv=2)
    with pytest.raises(TypeError, match="best_estimator_"):
        covey.save(covey.VotingRegressor([("search", search)]).fit(X, Y), path)
    with pytest.raises(NotFittedError):
        covey.save(covey.DecisionTreeRegressor(), path)
    with pytest.raises(TypeError, match="estimator and then a path"):
        covey.save(path, fitted("DecisionTreeRegressor"))
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        covey.save(fitted("DecisionTreeRegressor"), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("fate", ["killed", "disk full"])
def test_a_save_that_ends_halfway_leaves_the_old_model(fate, path):
    resource = pytest.importorskip("resource")
    covey.save(covey.DecisionTreeRegressor(max_depth=1).fit(X, Y), path)
    old, larger = path.read_bytes(), covey.RandomForestRegressor(20, n_jobs=1).fit(X, Y)
    with warnings.catch_warnings(action="ignore"):  # other libraries warn of their threads
        child = os.fork()
    if child == 0:
        try:
            signal.alarm(60)
            sys.dont_write_bytecode = True  # An import would cache half a module.
            if fate == "killed":
                signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
            covey.save(larger, path)
        except OSError as error:
            os._exit(error.errno)
        finally:
            os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status == (-signal.SIGKILL if fate == "killed" else errno.EFBIG)
    assert path.read_bytes() == old


def test_a_member_of_another_version_is_not_blamed_on_the_file(path, monkeypatch):
    covey.save(covey.VotingRegressor([("ridge", Ridge())]).fit(X, Y), path)
    monkeypatch.setattr(Ridge, "__setstate__", lambda self, state: state["since renamed"])
    with pytest.raises(ValueError, match=r"Ridge cannot be loaded.*version of its library"):
        covey.load(path, True)


def test_a_file_cut_after_a_zipped_member_says_so(path):
    covey.save(covey.VotingRegressor([("ridge", Ridge())]).fit(X, Y), path)
    write_entries(path, entries_of(path), zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="cut short"):
        covey.load(path, True)


@pytest.mark.parametrize("share", [0, 0.001, 0.01, 0.4, 0.999])
def test_a_cut_file_says_so(share, path):
    covey.save(fitted("DecisionTreeRegressor"), path)
    data = path.read_bytes()
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(ValueError, match="cut short"):
        covey.load(path)


def test_altered_newer_and_other_files_say_so(path):
    covey.save(fitted("DecisionTreeRegressor"), path)
    entries = entries_of(path)
    manifest = entries["manifest.json"]
    changes = [
        ("altered", {"parts/0": b"\2\0\0\0"}),
        ("altered", {"manifest.json": manifest.replace(b"colour", b"color")}),
        ("newer", {"manifest.json": manifest.replace(b'"format_version":', b'"format_version":9')}),
        ("not a covey model", {"manifest.json": b"{}"}),
    ]
    for message, change in changes:
        write_entries(path, entries | change)
        with pytest.raises(ValueError, match=message):
            covey.load(path)
    write_with_checksums(path, entries, json.loads(manifest.replace(b"DecisionTree", b"Future")))
    with pytest.raises(ValueError, match=r"'FutureRegressor'.*newer"):
        covey.load(path)
    write_with_checksums(path, entries, json.loads(manifest.replace(b"ccp_alpha", b"pruning")))
    with pytest.raises(ValueError, match=r"parameter 'pruning'.*newer"):
        covey.load(path)
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="not a covey model"):
        covey.load(path)


def test_a_flipped_bit_is_noticed_or_harmless(path):
    model, rng = fitted("DecisionTreeRegressor"), random.Random(0)
    covey.save(model, path)
    data, n_refused = path.read_bytes(), 0
    for _ in range(200):
        flipped = bytearray(data)
        flipped[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        path.write_bytes(flipped)
        try:
            loaded = covey.load(path)
        except ValueError:
            n_refused += 1
        else:
            np.testing.assert_array_equal(loaded.predict(NEW_ROWS), model.predict(NEW_ROWS))
    assert n_refused > 100


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


@pytest.mark.parametrize("name", [*ESTIMATORS, "AutoRegressor_derived"])
def test_forged_files_are_refused_or_do_not_crash(name, path):
    """Set COVEY_FUZZ_ROUNDS for a longer run, as under the sanitizers."""
    covey.save(fitted(name), path)
    original, rng, n_refused = entries_of(path), random.Random(name), 0
    parsed = json.loads(original["manifest.json"])
    for _ in range(int(os.environ.get("COVEY_FUZZ_ROUNDS", 12))):
        entries, manifest = dict(original), copy.deepcopy(parsed)
        if rng.random() < 0.5:
            holder, key = rng.choice(list(places_in(manifest["objects"])))
            holder[key] = rng.choice([None, -1, 0, 1, 2**40, 0.5, "", [], {}, {"object": 0}])
        else:
            part = rng.choice([key for key in entries if key.startswith("parts") and entries[key]])
            data = entries[part] = bytearray(entries[part])
            data[rng.randrange(len(data))] = rng.choice([0, 1, 127, 255])
        write_with_checksums(path, entries, manifest)
        try:
            loaded = covey.load(path)
        except ValueError:
            n_refused += 1
            continue
        with np.errstate(all="ignore"), contextlib.suppress(ValueError, TypeError):
            answers(loaded, NEW_ROWS)
    assert n_refused


@pytest.mark.parametrize(("array", "byte"), [("n_outputs", 1), ("columns", 0), ("thresholds", 0)])
def test_an_index_out_of_range_is_refused(array, byte, path):
    covey.save(fitted("DecisionTreeRegressor"), path)
    entries = entries_of(path)
    manifest = json.loads(entries["manifest.json"])
    [trees] = (one["fields"] for one in manifest["objects"] if one["kind"] == "TreeSet")
    part = f"parts/{trees[array]['array']['part']}"
    data = entries[part] = bytearray(entries[part])
    data[byte] = 255
    write_with_checksums(path, entries, manifest)
    with pytest.raises(ValueError, match="altered"):
        covey.load(path)


def test_unpacking_is_bounded_but_no_saved_model_is_refused(path, monkeypatch):
    monkeypatch.setattr(source, "FREELY_UNPACKED_BYTES", 1 << 20)
    model = covey.DecisionTreeClassifier().fit(X, Y > 0)
    regular = np.zeros(1 << 21)
    loaded = reloaded(model.set_params(class_weight=regular), path)
    np.testing.assert_array_equal(loaded.class_weight, regular)
    write_entries(path, entries_of(path))
    with pytest.raises(ValueError, match="unpacks to 16 MB"):
        covey.load(path)
