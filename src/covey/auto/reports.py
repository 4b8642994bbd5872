"""What an automatic stack tells the analyst: before the fit, after it, and of new rows."""

from typing import Any

from covey.auto.verdict import Verdict
from covey.checks.findings import check_table
from covey.checks.new_rows import CheckRows, Ranges
from covey.data.schema import Schema
from covey.data.training import TrainingData
from covey.data.warnings import listing, warn
from covey.ensembles.stacking.score import Assessment
from covey.held_out.thresholds import Thresholds
from covey.inference.metrics import Metric
from covey.model.estimator import TableEstimator
from covey.model.steps import Align, Encode


class Reporting(TableEstimator):
    """An estimator with ``findings_``, ``verdict_`` and, for classes, ``thresholds_``."""

    extra_estimators: list[tuple[str, Any]] | None
    pos_label_: Any
    text_positions_: tuple[int, ...] = ()  # as in the pickles of releases that read no text

    def _inspect(self, data: TrainingData) -> None:
        """Warn of what is suspect while the fit can still be stopped, and note the ranges."""
        self.findings_ = check_table(data)
        self.ranges_ = Ranges.of(data.features)
        for finding in self.findings_:
            warn(finding.message)

    def _judge(
        self, data: TrainingData, stack: Assessment, metric: Metric, seed: int, n_threads: int
    ) -> None:
        cautions = []
        for finding in self.findings_:
            if finding.kind == "leak":
                suspects = listing(list(map(repr, finding.columns)))
                cautions.append(f"The scores are too good if the target leaks into {suspects}.")
            elif finding.kind == "repeated_rows":
                cautions.append("The scores are too good if the repeated rows are copies.")
            elif finding.kind == "extreme_target":
                cautions.append("The fit and its scores are ruled by a few extreme targets.")
        if data.classes is not None:
            self.thresholds_ = None
            if (label := self.pos_label_) is not None:
                positive = data.classes.tolist().index(label)
                self.thresholds_ = Thresholds.of(data, stack.held_out, positive)
            if self.thresholds_ and (caution := self.thresholds_.caution()):
                cautions.append(caution)
        self.verdict_ = Verdict.of(data, stack, metric, cautions, seed, n_threads)

    def _reader(self) -> CheckRows:
        encode = Encode(self.schema_, type(self).__name__)
        return CheckRows(encode, self.ranges_, Align.of(self) if self._reads_raw_rows() else None)

    def _shared_schema(self) -> Schema | None:
        return None if self._reads_raw_rows() else self.schema_

    def _reads_raw_rows(self) -> bool:
        return bool(self.extra_estimators or self.text_positions_)
