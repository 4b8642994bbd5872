"""Tuning a booster with Optuna, which ends the trials that fall behind."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import optuna
from sklearn.datasets import make_friedman1

import covey

X, y = make_friedman1(1500, noise=1, random_state=0)


def objective(trial: optuna.Trial) -> float:
    def report(progress: Any) -> None:
        if progress.round % 10 == 0:
            trial.report(progress.validation_loss, progress.round)
            if trial.should_prune():
                raise optuna.TrialPruned

    model = covey.GradientBoostingRegressor(
        n_estimators=100,
        learning_rate=trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
        max_leaf_nodes=trial.suggest_int("max_leaf_nodes", 2, 32, log=True),
        callback=report,
        random_state=0,
    )
    model.fit(X[:1000], y[:1000], X_val=X[1000:], y_val=y[1000:])
    return -model.validation_score_.max()


optuna.logging.set_verbosity(optuna.logging.WARNING)
study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
study.optimize(objective, n_trials=15)
pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
print(f"{len(pruned)} of 15 trials were pruned. The best has {study.best_params}.")

figure, ax = plt.subplots(figsize=(6, 4), layout="constrained")
for trial in study.trials:
    losses = trial.intermediate_values
    ax.plot(list(losses), list(losses.values()), ".-", color="grey" if trial in pruned else "C0")
ax.set(xlabel="round", ylabel="validation loss (grey: pruned)", yscale="log")

folder = Path(__file__).with_name("figures")
folder.mkdir(exist_ok=True)
figure.savefig(folder / f"{Path(__file__).stem}.png")
