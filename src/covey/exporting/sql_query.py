"""A program as one ``SELECT``, which returns a table's columns and then the answers."""

from collections.abc import Sequence

from sqlglot import exp

from covey.data.display import repr_listing
from covey.data.warnings import warn
from covey.exporting.lowering import Program
from covey.exporting.refusals import DISTILL
from covey.exporting.spelling import free_name, label_texts, make_room, plain_labels
from covey.exporting.sql_dialects import SOURCE, Dialect
from covey.exporting.sql_steps import Steps
from covey.exporting.sql_syntax import Sql, case, literal, name, named
from covey.exporting.sql_values import Expressions
from covey.exporting.values import in_order

_MANY_SPLITS = 100_000  # about 6 MB of text


def sql_text(program: Program, dialect: Dialect, table: str) -> str:
    """Return the query of a program that has no obstacles. Dots part a table from its schema."""
    _check_names(list(program.inputs), dialect)
    source = _table(table)
    _warn_if_large(program)
    steps = Steps(dialect)
    answers = Expressions(dialect, steps).columns(program.answers)
    names = _answer_names(program, dialect)
    shown = [dialect.answer(position, answer) for position, answer in enumerate(answers)]
    if program.classes is not None:
        labels = enumerate(plain_labels(program.classes))
        shown[0] = case([(literal(at), literal(label)) for at, label in labels], subject=shown[0])
    own = _own_columns(list(program.inputs), names, dialect)
    result = exp.Select(expressions=[*own, *map(named, shown, names)])
    definitions = _definitions(steps.select_lists(answers), source, dialect)

    def after_steps(query: Sql) -> Sql:
        for alias, step in definitions.items():
            query = query.with_(alias, as_=step, copy=False)
        return query

    last = exp.to_table(list(definitions)[-1])
    text = dialect.text_of(dialect.query(result, source, after_steps, last, answers))
    if "\0" in text:
        raise ValueError("A name or a category holds the character NUL, which SQL cannot write.")
    return f"{text}\n"


def _table(table: str) -> Sql:
    parts = table.split(".") if isinstance(table, str) else [""]
    if len(parts) > 3 or not all(parts):
        raise ValueError(f"table must be a name, such as 'input' or 'sales.new', not {table!r}.")
    places = dict(zip(["this", "db", "catalog"], map(name, reversed(parts)), strict=False))
    return exp.Table(**places, alias=exp.TableAlias(this=exp.to_identifier(SOURCE)))


def _check_names(inputs: Sequence[str], dialect: Dialect) -> None:
    alike: dict[str, list[str]] = {}
    for column in inputs:
        alike.setdefault(dialect.key(column), []).append(column)
    for columns in alike.values():
        if len(columns) > 1:
            raise ValueError(
                f"{dialect.title} takes the columns {repr_listing(columns)} for one. Rename them "
                "and fit again, or export the model as ONNX."
            )


def _warn_if_large(program: Program) -> None:
    forests = [value.data for value in in_order(program.answers) if value.operator == "trees"]
    # A tree is written once for each output that it adds to.
    n_splits = sum(len(t.tests) * t.values.shape[1] for forest in forests for t in forest.trees)
    if n_splits > _MANY_SPLITS:
        warn(f"A query of {n_splits:,} splits is slow to write, and slow to plan. {DISTILL}")


def _answer_names(program: Program, dialect: Dialect) -> list[str]:
    """Return the names that ``covey predict`` gives, numbered where the engine would merge them."""
    names = ["prediction"]
    if program.keeps_axis or len(program.prediction) > 1:
        names = [f"prediction_{number}" for number, _ in enumerate(program.prediction, 1)]
    if program.classes is not None and program.probabilities:
        names += [f"probability_{label}" for label in label_texts(program.classes)]
    if program.interval:
        names += ["lower", "upper"]
    taken: set[str] = set()
    free = [free_name(wanted, taken, dialect.key) for wanted in names]
    if numbered := [new for old, new in zip(names, free, strict=True) if new != old]:
        warn(
            f"{dialect.title} would merge the names of some classes: see {repr_listing(numbered)}."
        )
    return free


def _own_columns(inputs: Sequence[str], added: Sequence[str], dialect: Dialect) -> list[Sql]:
    renamed = make_room(inputs, added, dialect.key)
    if not renamed or dialect.can_rename:
        return [dialect.own_columns(renamed)]
    warn(
        f"{dialect.title} cannot rename a column within *, so the query lists the model's columns. "
        "Add any others that you need to its first line."
    )
    source = exp.to_identifier(SOURCE)
    return [
        named(exp.Column(this=name(one), table=source), renamed.get(one, one)) for one in inputs
    ]


def _definitions(lists: list[list[Sql]], source: Sql, dialect: Dialect) -> dict[str, Sql]:
    """Return the steps by name. Each reads the one before it."""
    prefix = "stage" if source.name.lower().startswith("step") else "step"
    steps = [dialect.first_step(lists[0] or [literal(0)], source)]
    for number, columns in enumerate(lists[1:]):
        step = exp.Select(expressions=[*map(exp.column, dialect.carried), *columns])
        steps.append(step.from_(f"{prefix}_{number}", copy=False))
    return {f"{prefix}_{number}": dialect.fenced(step) for number, step in enumerate(steps)}
