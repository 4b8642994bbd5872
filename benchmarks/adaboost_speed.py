"""400 boosted stumps on 20,000 rows, beside scikit-learn's, in CPU seconds.

Run ``python -m benchmarks.adaboost_speed``. It prints a Markdown table.
"""

import time

from sklearn import ensemble
from sklearn.datasets import make_hastie_10_2

import covey


def main() -> None:
    X, y = make_hastie_10_2(30_000, random_state=0)
    models = {
        "scikit-learn, SAMME": ensemble.AdaBoostClassifier(n_estimators=400),
        "covey, SAMME": covey.AdaBoostClassifier(n_estimators=400),
        "covey, SAMME.R": covey.AdaBoostClassifier(n_estimators=400, algorithm="SAMME.R"),
    }
    print("| Model | Fit, CPU s | Error on new rows |\n| --- | --- | --- |")
    for name, model in models.items():
        start = time.process_time()
        model.fit(X[:20_000], y[:20_000])
        seconds = time.process_time() - start
        print(f"| {name} | {seconds:.2f} | {1 - model.score(X[20_000:], y[20_000:]):.1%} |")


if __name__ == "__main__":
    main()
