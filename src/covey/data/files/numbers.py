"""Numbers as people write them, and the codes that only look like numbers."""

import polars as pl

from covey.data.files.names import quote
from covey.data.files.text_column import TextColumn

PLAIN = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+][0-9]+)?$"
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr[.,]?|zł"
# Any word is a unit after a space, but only the common ones without: "3A" and "1st" are labels.
_UNIT = r"\s?%|\s[\p{L}°][\p{L}°/²³]{0,11}|[kmc]m|[km]?g|ml|lbs?|oz|°[CF]?"
_SCALES = {3: "k thousand tsd", 6: "m mm mn mio million", 9: "b bn mrd billion", 12: "t trillion"}
_POWERS = {word: f"e{power}" for power, words in _SCALES.items() for word in words.split()}
_SCALE_WORDS = "(?i:tsd|[mb]n|mio|mrd|thousand|(?:m|b|tr)illion)"
_GROUPED = r"[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}"  # Western, or Indian
_DRESSED = (
    rf"^(?<sign_1>[-+(]?)\s?(?<before>{_CURRENCY})?\s?(?<sign_2>[-(]?)"
    rf"(?<digits>(?:(?:{_GROUPED}|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)"
    rf"(?:(?<scale>\s?(?:{_SCALE_WORDS}|MM|[kKmMbBT]))s?\b[.,]?)?(?<sign_3>[-)]?)"
    rf"(?:\s?(?<after>{_CURRENCY})|(?<unit>{_UNIT}))?(?<sign_4>[-)]?)$"
)
_SWAPPED_MARKS = {".": ",", "．": ",", ",": ".", "，": "."}
_VERSION = r"^\d{1,4}(?:\.[1-3]?\d)?$"  # Measurements would have 1.05 or 1.75 too.
_SIGNED_BEHIND = r"^(?:\d+[-−–]|\(\d+\))$"
_BYTE = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
# An IP address, a telephone number, a well or a gene such as 12E3, and a month such as 03.2024.
_CODE = rf"^(?:{_BYTE}(?:\.{_BYTE}){{3}}|\+\d[\d ]{{8,}}|\d+E\d+|(?:0\d|1[012])\.(?:19|20)\d\d)$"


def parse_numbers(column: TextColumn, decimal: str) -> pl.Series:
    """Return the cells as Int64 if all are whole, else as Float64; null where one is no number."""
    if decimal == ",":
        column = column.each(lambda cells: cells.str.replace_many(_SWAPPED_MARKS))
    if column.all(PLAIN):
        return _cast(column)
    parts = column.each(_undressed)
    numbers = _cast(parts.each(lambda parts: parts.struct["number"]))
    units = parts.each(lambda parts: parts.struct["unit"]).cells
    if units.n_unique() - units.has_nulls() <= 1:
        return numbers
    # Dollars beside euros, or grams beside kilograms, are not one column of numbers.
    usual = units.filter(units != "").mode().min()
    # Is a bare 12 among percentages 12% or 1200%? And beside "5 M"?
    may_be_bare = (numbers == 0) | (usual not in ("%", "K", "M", "B"))
    return numbers.set((units != usual) & ~((units == "") & may_be_bare), None)


def may_be_numbers(column: TextColumn) -> bool:
    """Rule out the labels, and the codes that would lose their zeros or their last digits."""
    if column.all(PLAIN):
        return not (column.all(_VERSION) and _twins(column))
    if column.mostly(_CODE) or column.all(_SIGNED_BEHIND):
        return False
    if column.any(r"^\d+[MBT]$") and not column.any(r"[.,\p{Sc}kK]"):
        return False  # 3M may be three months, and 2B a classroom.
    if column.any(r"^[-+]?\d*[.,]\d+$"):
        return True
    overflows = column.each(lambda cells: cells.cast(pl.Int64, strict=False).is_null()).cells
    is_too_long = column.matches(r"^-?\d{19,}$") & overflows
    return not (is_too_long | column.matches(r"^(?:0\d+(?:(?:[ .]\d+){2,})?|\d\d+E\d+)$")).any()


def doubt_about(column: TextColumn) -> str | None:
    """Say what was done to cells that may be labels after all."""
    cells = column.cells
    if not column.all(PLAIN):
        if column.any(_SIGNED_BEHIND) and not column.any(r"[.,%\p{Sc}]"):
            signed = cells.filter(column.matches(_SIGNED_BEHIND))
            return f"{quote(signed[0])} was read as a negative number"
        is_code = column.matches(r"^0\d") | column.all(r"^\d{3}(?:[. ]\d{3}){2,}$")
        if len(codes := cells.filter(is_code).drop_nulls()):
            return f"{quote(codes[0])} was read as a number"
    twins = _twins(column)
    return f"{quote(twins[0])} and {quote(twins[1])} were read as one number" if twins else None


def _twins(column: TextColumn) -> list[str]:
    """Return the spellings of one float, such as 1.1 and 1.10, or of IDs beyond its digits."""
    is_measured = column.sample.length < column.length and column.sample.mostly(r"\.\d{3}")
    may_merge = r"^\d+\.\d+0$|^\d+[eE]\d|^\d{16}"
    if is_measured or column.all(r"^-?\d+$") or not column.any(may_merge):
        return []  # Codes have few decimals, so most long columns need no search.
    places = column.each(lambda cells: cells.str.len_bytes() - cells.str.find(".", literal=True))
    if column.all(PLAIN) and places.cells.min() == places.cells.max():
        return []  # All have as many decimals, as a program writes them.
    is_bare = column.matches(r"^(?:[0-9]+[.eE][0-9]+|[0-9]{16,})$")
    spellings = column.cells.filter(is_bare).unique(maintain_order=True)
    twins = spellings.filter(spellings.cast(pl.Float64).is_duplicated()).to_list()
    return [twin for twin in twins if float(twin) == float(twins[0])]


def _cast(column: TextColumn) -> pl.Series:
    if not column.sample.any(r"\."):
        whole = column.each(lambda cells: cells.cast(pl.Int64, strict=False)).cells
        if whole.count() == column.cells.count():
            return whole
    return column.each(lambda cells: cells.cast(pl.Float64, strict=False)).cells


def _undressed(cells: pl.Series) -> pl.Series:
    """Split "($1,234.5K)" into the number "-1234.5e3", which rounds only once, and the unit "$"."""
    is_dressed = cells.cast(pl.Float64, strict=False).is_null()
    text = cells.set(~is_dressed, None).str.normalize("NFKC").str.replace_all("[−–]", "-")
    parts = text.str.extract_groups(_DRESSED).struct.unnest()
    signs = pl.concat_str("^sign_.$").str.strip_prefix("+")
    currency = pl.concat_str("before", "after", ignore_nulls=True)
    scale = pl.col("scale").fill_null("")
    # With no currency, "5 M" and "300 K" have units, and "5m" could be anything.
    is_scale = (currency != "") | scale.str.contains(rf"^(?:[KMB]|\s?k|\s?{_SCALE_WORDS}|)$")
    is_valid = signs.is_in(["", "-", "()"]) & (is_scale | scale.str.starts_with(" "))
    power = scale.str.strip_chars().str.to_lowercase().replace(_POWERS)
    unit = pl.concat_str(currency, pl.when(~is_scale).then(scale), "unit", ignore_nulls=True)
    number = pl.concat_str(
        pl.when(signs != "").then(pl.lit("-")),
        pl.col("digits").str.replace_all("[, '’]", ""),
        pl.when(unit.str.ends_with("%")).then(pl.lit("e-2")).when(is_scale).then(power),
        ignore_nulls=True,
    )
    # A bare scale counts as a unit, so that "900k" does not pass beside "1.2 M".
    unit = pl.when((unit == "") & (scale != "")).then(pl.lit("times")).otherwise(unit)
    return parts.select(
        number=pl.when(~is_dressed).then(cells).when(is_valid).then(number),
        unit=pl.when(~is_dressed).then(pl.lit("")).when(is_valid).then(unit.str.strip_chars()),
    ).to_struct()
