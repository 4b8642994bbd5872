"""covey predict --scheduler: the workers predict for a folder, a piece at a time."""

import os
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polars as pl
from rich.status import Status

from covey.cli.folder import Piece, pieces_of
from covey.cli.predicted_rows import Added, PredictedRows
from covey.data.display import counted
from covey.data.files.options import ReadOptions
from covey.data.files.writer import write_table
from covey.data.warnings import collecting, warn


class PredictedFolder:
    """A folder's rows with their predictions: as batches in order, or written by the workers."""

    def __init__(
        self,
        client: Any,
        model: Any,
        folder: str,
        reading: ReadOptions,
        added: Added,
        status: Status,
    ) -> None:
        self._client = client
        self._added = added
        self._status = status
        self._pieces = pieces_of(folder, reading)[1]
        # As a task's result, the model can be sent again if the workers that have it are lost.
        self._model = client.submit(next, iter([model]), pure=False)
        self.n_rows = 0

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self._in_order(_scored, [(piece,) for piece in self._pieces])

    def write_folder(self, output: str) -> None:
        """Have the workers write a Parquet file for each piece, all or nothing."""
        target = Path(output).absolute()
        digits = len(str(len(self._pieces)))
        scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent))
        draft = scratch / "draft"
        try:
            scratch.chmod(target.parent.stat().st_mode)  # The workers may be other users.
            draft.mkdir()
            jobs = [
                (piece, str(draft / f"part.{number:0{digits}}.parquet"))
                for number, piece in enumerate(self._pieces)
            ]
            for _ in self._in_order(_written, jobs):
                pass
            if target.is_dir():
                target.rmdir()  # Windows replaces no folder, not even an empty one.
            os.replace(draft, target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _in_order(self, task: Callable[..., Any], jobs: list[tuple[Any, ...]]) -> Iterator[Any]:
        """Yield the results. The workers run only a little ahead, so that few are held at once."""
        n_ahead = 2 * sum(self._client.nthreads().values())
        pending: deque[Any] = deque()
        for number, job in enumerate(jobs, 1):
            pending.append(self._client.submit(task, self._model, self._added, *job, pure=False))
            while len(pending) > (n_ahead if number < len(jobs) else 0):
                n_rows, warnings, result = pending.popleft().result()
                for warning in warnings:
                    warn(warning)
                self.n_rows += n_rows
                self._status.update(f"Predicting: {counted(self.n_rows, 'row')} so far")
                yield result


def _scored(model: Any, added: Added, piece: Piece) -> tuple[int, list[Warning], Any]:
    with collecting() as warnings:
        rows = pl.concat(PredictedRows(model, piece.open(), added))
    return len(rows), warnings, rows


def _written(model: Any, added: Added, piece: Piece, path: str) -> tuple[int, Any, None]:
    with collecting() as warnings:
        rows = PredictedRows(model, piece.open(), added)
        write_table(rows, path)
    return rows.n_rows, warnings, None
