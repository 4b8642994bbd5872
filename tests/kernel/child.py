"""Scenes that need a process of their own. A failure ends it with a status other than 0."""

import os
import signal
import sys
import threading
import time

import numpy as np

import covey


def polls_during(seconds):
    # The clock on the wall would measure the machine's other load too.
    end = time.process_time() + seconds
    while time.process_time() < end:
        yield
        time.sleep(0.005)


def interrupt(name, work):
    """Send Ctrl-C into the work, which must then end within a second of processor time."""
    has_ended = threading.Event()

    def press_and_watch():
        if any(has_ended.is_set() for _ in polls_during(0.25)):
            return
        signal.raise_signal(signal.SIGINT)  # On this thread, which is the harder case.
        if not any(has_ended.is_set() for _ in polls_during(1)):
            print(f"The {name} went on after Ctrl-C.", file=sys.stderr, flush=True)
            os._exit(1)

    watcher = threading.Thread(target=press_and_watch)
    watcher.start()
    try:
        work()
        sys.exit(f"The {name} ended before Ctrl-C.")
    except KeyboardInterrupt:
        pass
    finally:
        has_ended.set()
        watcher.join()


def interruptions():
    """Each job would take many seconds, most of them in a single call of the kernel."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    x = np.arange(60_000.0)
    X, y = np.column_stack([x, x, x]), x % 2  # Each split takes one row off.
    deep = {"max_bins": 65_535, "max_depth": None, "min_samples_leaf": 1}
    models = {
        "tree": covey.DecisionTreeRegressor(),
        "forest": covey.RandomForestRegressor(bootstrap=False, n_jobs=2, **deep),
        "booster": covey.GradientBoostingRegressor(
            n_estimators=100, max_leaf_nodes=None, n_jobs=2, **deep
        ),
    }
    for name, model in models.items():
        before = model.fit(X[:20], y[:20]).predict(X[:20])
        interrupt(name, lambda model=model: model.fit(X, y))
        assert np.array_equal(model.predict(X[:20]), before)

    tree = models["tree"].fit(X[::30], x[::30])
    many = tree.trees_.with_trees(tree.trees_.trees * 50_000)
    interrupt("prediction", lambda: many.predict(tree._read(X), 2))
    tree.trees_ = tree.trees_.with_trees(tree.trees_.trees * 200)
    interrupt("explanation", lambda: tree.trees_.shapley_values(tree._read(X), x[:3], 3, 2))


def fork():
    """Fit on threads, then do so again in a forked child."""
    X = np.random.default_rng(0).normal(size=(40_000, 3))

    def predictions():
        kinds = [covey.RandomForestRegressor, covey.GradientBoostingRegressor]
        models = [kind(n_estimators=4, max_depth=4, n_jobs=3, random_state=0) for kind in kinds]
        return [model.fit(X, X[:, 0]).predict(X) for model in models]

    expected = predictions()
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if np.array_equal(predictions(), expected) else 1)
    assert os.waitpid(child, 0)[1] == 0


if __name__ == "__main__":
    {"interruptions": interruptions, "fork": fork}[sys.argv[1]]()
