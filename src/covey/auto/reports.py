"""What an automatic stack tells the analyst: before the fit, after it, and of new rows."""

from typing import Any

from covey.auto.verdict import Verdict
from covey.auto.weighing import Outcome
from covey.checks.findings import check_table
from covey.checks.new_rows import CheckRows, Ranges
from covey.data.display import listing
from covey.data.schema import Schema
from covey.data.training import TrainingData
from covey.data.warnings import warn
from covey.model.estimator import TableEstimator
from covey.model.steps import Align, Encode
from covey.objectives.losses import Loss


class Reporting(TableEstimator):
    """An estimator with ``findings_`` and a ``verdict_``."""

    extra_estimators: list[tuple[str, Any]] | None
    loss_: Loss
    text_positions_: tuple[int, ...] = ()  # as in the pickles of releases that read no text

    def _inspect(self, data: TrainingData, unlearnt: tuple[int, ...]) -> None:
        """Warn of what is suspect while the fit can still be stopped, and note the ranges."""
        self.findings_ = check_table(data, unlearnt)
        self.ranges_ = Ranges.of(data.features.blanked(unlearnt))
        for finding in self.findings_:
            warn(finding.message)

    def _judge(self, outcome: Outcome, further: list[str]) -> None:
        """Give the verdict, with the cautions that the findings call for, and ``further`` ones."""
        cautions = []
        for finding in self.findings_:
            if finding.kind == "leak":
                suspects = listing(list(map(repr, finding.columns)))
                cautions.append(f"The scores are too good if the target leaks into {suspects}.")
            elif finding.kind == "repeated_rows":
                cautions.append("The scores are too good if the repeated rows are copies.")
            elif finding.kind == "extreme_target":
                cautions.append("The fit and its scores are ruled by a few extreme targets.")
        leaderboard = outcome.stack.leaderboard
        self.verdict_ = Verdict.of(outcome.scorer, outcome.judged, leaderboard, cautions + further)

    def _reader(self) -> CheckRows:
        encode = Encode(self.schema_, type(self).__name__)
        return CheckRows(encode, self.ranges_, Align.of(self) if self._reads_raw_rows() else None)

    def _shared_schema(self) -> Schema | None:
        return None if self._reads_raw_rows() else self.schema_

    def _reads_raw_rows(self) -> bool:
        return bool(self.extra_estimators or self.text_positions_)
