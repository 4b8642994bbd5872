import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covey
from covey.model.tree_set import TreeSet
from tests.store import outsider

N_CLASSES = 300
X = pd.DataFrame(np.random.default_rng(0).integers(0, 40, (900, 2)), columns=["a", "b"])
FOREST = covey.RandomForestClassifier(10, random_state=0).fit(X, np.arange(900) % N_CLASSES)


def test_a_file_of_many_classes_is_made_and_read_without_all_their_zeros(tmp_path):
    n_dense_bytes = sum(tree.distinct_values().nbytes for tree in FOREST.trees_.trees)
    save, load = covey.save, covey.load  # Their import is not to be counted.
    tracemalloc.start()
    save(FOREST, tmp_path / "model")
    loaded = load(tmp_path / "model")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n_dense_bytes / 3
    assert_array_equal(loaded.predict_proba(X), FOREST.predict_proba(X))
    found = outsider.outputs(outsider.read(tmp_path / "model"), X.iloc[0])
    assert_allclose(found, FOREST.predict_proba(X[:1])[0])


@pytest.mark.parametrize("name", ["nonzero_counts", "nonzero_outputs", "n_outputs"])
def test_places_that_do_not_fit_are_refused(name):
    arrays = FOREST.trees_.to_arrays()
    arrays[name] = arrays[name].astype(np.uint32)
    arrays[name][0] = 2**31
    with pytest.raises(ValueError, match="leaves"):
        TreeSet.from_arrays(arrays)
