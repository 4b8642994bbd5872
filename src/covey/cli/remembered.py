"""The target, weights, groups, time and exposure of rows to judge: as given, or as in the fit."""

from typing import Any, NamedTuple

import polars as pl
from sklearn.base import is_classifier

from covey.cli.models import feature_types
from covey.cli.scoring_setup import Setup
from covey.cli.targets import rows_with_values
from covey.data.columns import Column
from covey.data.files.conversion import ColumnType
from covey.data.files.layout import RawRows
from covey.data.files.names import quote, quote_all
from covey.data.files.reader import TableFile
from covey.data.vectors import rank_times, read_weights
from covey.data.warnings import warn
from covey.exporting.spelling import label_texts, label_values
from covey.inference.samples import read_scheme
from covey.model.leaves import ColumnValues
from covey.model.record import FitRecord
from covey.objectives.judging import terms_of
from covey.store.model_file import ModelFile


class _Role(NamedTuple):
    """An option's name, the library's keyword for it, and what happens with and without it."""

    name: str
    keyword: str
    used: str
    unused: str


_WEIGHT = _Role("weight", "sample_weight", "Rows count by {}", "all rows count alike")
_GROUP = _Role("group", "groups", "Rows are grouped by {}", "rows are taken to be independent")
_TIME = _Role("time", "time", "Rows are ordered by {}", "rows are taken to have no order")


def read_target(
    files: list[ModelFile], table: TableFile, setup: Setup, by: str | None
) -> tuple[pl.Series, RawRows]:
    """Return the true values, and the rows that have one. The column ``by`` is not the target."""
    target = _target_name(files, table, setup, by)
    rows = table.all_rows()
    y = table.convert(rows, {target: _target_type(files[0].model, target)})
    present = rows_with_values(y, table)
    return y.to_series().filter(present), rows.filter(present)


def _target_name(files: list[ModelFile], table: TableFile, setup: Setup, by: str | None) -> str:
    if setup.target is not None:
        return setup.target
    names = sorted({file.training["target"] for file in files if "target" in file.training})
    if len(names) > 1:
        raise ValueError(f"The models predict {quote_all(names)}. Choose a column with --target.")
    if not names:
        used = {name for file in files for name in FitRecord.of(file.model).names}
        used |= {*table.find(list(filter(None, [setup.weight, setup.group, setup.exposure, by])))}
        names = [name for name in table.names if name not in used]
    if len(names) != 1:
        raise ValueError("The model file does not name its target. Give the column with --target.")
    return names[0]


def _target_type(model: Any, name: str) -> ColumnType:
    if not is_classifier(model):
        return Column(name)
    labels = label_values(model.classes_)
    is_plain = labels.dtype.is_integer() or labels.dtype.is_float() or labels.dtype == pl.Boolean
    return Column(name, "category", tuple(labels if is_plain else label_texts(model.classes_)))


class RowRoles:
    """Reads those columns. ``used`` names each, and ``remarks`` say which came from the fit."""

    def __init__(
        self, files: list[ModelFile], table: TableFile, rows: RawRows, setup: Setup
    ) -> None:
        self._files = files
        self._table = table
        self._rows = rows
        self._setup = setup
        self.used: dict[str, str | None] = dict.fromkeys(("weight", "group", "exposure"))
        self.remarks: list[str] = []
        if setup.exposure and not any(_exposure_of(file.model) for file in files):
            raise ValueError("--exposure is for a model that was fitted with one. Drop it.")

    def options(self) -> dict[str, pl.Series]:
        """Return the weights and the groups, under the library's keywords."""
        setup = self._setup
        found = {}
        for role, given, is_off in (
            (_WEIGHT, setup.weight, setup.no_weight),
            (_GROUP, setup.group, setup.no_group),
        ):
            if (values := self._chosen(role, given, is_off)) is not None:
                found[role.keyword] = values
                self.used[role.name] = values.name
        return found

    def time(self, given: str | None, is_off: bool) -> pl.Series | None:
        """Return the rows' times, for --time and --no-time."""
        return self._chosen(_TIME, given, is_off)

    def features(self, model: Any, target: str, by: str | None) -> pl.DataFrame:
        """Return the columns that a model reads, with its exposure from wherever that is."""
        table = self._table
        besides = table.find([target, *filter(None, map(self.used.get, ("weight", "group")))])
        record = FitRecord.of(model)
        if by and not record.names and len(table.names) - len(besides) != record.n_features_in:
            besides += table.find([by])
        types = feature_types(model, table, besides)
        if (own := _exposure_of(model)) is None:
            return table.convert(self._rows, types)
        name = list(types)[own.position]
        exposure = self._exposure(name)
        others = table.convert(self._rows, {key: types[key] for key in types if key != name})
        columns = others.get_columns()
        columns.insert(own.position, exposure.alias(name))
        return pl.DataFrame(columns)

    def _exposure(self, name: str) -> pl.Series:
        source = self._setup.exposure
        if not source:
            try:
                [source] = self._table.find([name])
            except ValueError:
                raise ValueError(
                    f"{self._table.name} lacks the fit's exposure, {quote(name)}. Add it, or name "
                    "the column that holds it with --exposure."
                ) from None
            remark = f"The exposure is {quote(source)}, as in the fit; --exposure overrules."
            self.remarks += [remark] * (remark not in self.remarks)
        self.used["exposure"] = source
        return self._table.convert(self._rows, {source: Column(source)})[:, 0]

    def _chosen(self, role: _Role, given: str | None, is_off: bool) -> pl.Series | None:
        if given and is_off:
            raise ValueError(f"Give --{role.name} or --no-{role.name}, and not both.")
        if given == "" or is_off:
            return None
        return self._read(role, given) if given else self._as_in_fit(role)

    def _read(self, role: _Role, name: str) -> pl.Series:
        kinds: dict[_Role, ColumnType] = {_WEIGHT: Column(name), _GROUP: "text", _TIME: None}
        return self._table.convert(self._rows, {name: kinds[role]})[:, 0]

    def _as_in_fit(self, role: _Role) -> pl.Series | None:
        """Return the fit's column. Nobody asked for it, so a fault in it stops nothing."""
        noted = (file.training.get(role.name) for file in self._files)
        names = sorted({name for name in noted if isinstance(name, str)})
        remedy = f"so {role.unused}. Give --{role.name} COLUMN, or --no-{role.name}."
        if len(names) > 1:
            warn(f"The fits had different {role.name}s, {quote_all(names)}, {remedy}")
        elif names:
            try:
                values = self._usable(role, names[0])
            except ValueError as error:
                reason = str(error).partition(". ")[0].rstrip(".")
                warn(
                    f"The fit's {role.name}s, {quote(names[0])}, are unusable ({reason}), {remedy}"
                )
                return None
            overrule = f"--{role.name} or --no-{role.name} overrules"
            self.remarks.append(f"{role.used.format(quote(names[0]))}, as in the fit; {overrule}.")
            return values
        elif any(role.keyword in FitRecord.of(file.model).roles for file in self._files):
            warn(f"The fit had {role.name}s, whose column the model's file does not name, {remedy}")
        return None

    def _usable(self, role: _Role, name: str) -> pl.Series:
        try:
            self._table.find([name])
        except ValueError:
            raise ValueError(f"{self._table.name} has no such column") from None
        values = self._read(role, name)
        if n_blank := values.null_count():
            raise ValueError(f"blank in {n_blank:,} of the rows")
        if role is _WEIGHT:
            read_weights(values, len(values))
        elif role is _TIME:
            rank_times(values.to_numpy())
        else:
            read_scheme(len(values), groups=values)
        return values


def _exposure_of(model: Any) -> ColumnValues | None:
    offsets = terms_of(model).offsets
    return None if offsets is None else offsets.exposure
