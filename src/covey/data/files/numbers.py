"""Numbers as people write them."""

import polars as pl

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł)"
# Any word is a unit after a space, but only the common ones without: "3A" and "1st" are labels.
_UNIT = r"(?:\s[\p{L}°][\p{L}°/²³]{0,11}|[kmc]m|[km]?g|ml|lbs?|oz|°[CF]?)"
_SCALED = r"(?:%|\s(?:[KMB]|(?i:k|bn|mn|mio|mrd|thousands?|[mb]illions?)))[-)]?$"
_SIGNED_BEHIND = r"^(?:\d+[-−–]|\(\d+\))$"


def parse_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Return the cells as Int64 if all are whole, else as Float64; null where one is no number."""
    other = "," if decimal == "." else "."
    plain = cells
    if decimal == ",":
        plain = cells.set(cells.str.contains(other, literal=True), None).str.replace(",", ".")
    numbers = plain.cast(pl.Float64, strict=False)
    unread = numbers.is_null() & cells.is_not_null()
    if unread.any():
        plain = _undressed(cells, decimal, other).zip_with(unread, plain)
        if (is_scaled := cells.str.contains(_SCALED)).any():
            # Is a bare 12 among percentages 12% or 1200%? And beside "5 million"?
            plain = plain.set(~is_scaled & (plain != "0"), None)
        numbers = plain.cast(pl.Float64, strict=False)
    whole = plain.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == numbers.null_count() else numbers


def reads_as_number(cells: pl.Series) -> pl.Series:
    """Say of each cell whether it is a number by itself, with either decimal mark."""
    digits = r"\d[\d.,'\s]*|[.,]\d+"
    pattern = rf"^\s*[-+]?\p{{Sc}}?\s?(?:(?:{digits})(?:[eE][-+]?\d+)?|(?i:inf))\s?[%\p{{Sc}}]?\s*$"
    return cells.str.contains(pattern)


def are_codes(cells: pl.Series) -> bool:
    """Say whether digits would lose something as numbers: leading zeros, or their last places."""
    sample = cells.drop_nulls().head(100)
    if sample.str.contains(r"^[-+]?\d*[.,]\d+$").any():
        return False
    is_too_long = cells.str.contains(r"^\d{19,}$") & cells.cast(pl.Int64, strict=False).is_null()
    return bool(cells.str.contains(r"^0\d+$").any() or is_too_long.any())


def doubtful_negatives(cells: pl.Series) -> pl.Series:
    """Return the cells such as "1935-" and "(2)", unless the column is plainly one of amounts."""
    doubtful = cells.filter(cells.str.contains(_SIGNED_BEHIND))
    are_amounts = len(doubtful) and cells.str.contains(r"[.,%\p{Sc}]").any()
    return doubtful.clear() if are_amounts else doubtful


def presumed_decimal(cell: str, separator: str | None) -> str | None:
    """Return the decimal mark of "1.234" or "1,234" if the file's separator makes one likely."""
    if separator == ";":
        return "," if "," in cell else None
    return "." if separator == "," or "." in cell else None


def _undressed(cells: pl.Series, decimal: str, thousands: str) -> pl.Series:
    """Rewrite "($1,234.50)" as "-1234.50", and "12.5%" as "12.5e-2", which rounds only once."""
    western = rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"
    indian = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    digits = rf"(?:{western}|{indian}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    pattern = (
        rf"^(?:[-+(]?\s?(?:{_CURRENCY}\s?)?[-(]?)(?:{digits})(?:[eE][-+]?\d+)?"
        rf"(?:[-)]?(?:\s?%|\s?{_CURRENCY}|{_UNIT})?[-)]?)$"
    )
    text = cells.str.normalize("NFKC").str.replace_all("[−–]", "-")
    text = text.set(~text.str.contains(pattern), None)
    before = text.str.replace(rf"[{decimal}]?\d.*$", "")
    after = text.str.replace(r"^.*\d[.,]?", "")
    number = text.str.strip_prefix(before).str.strip_suffix(after)
    number = number.str.replace_all(f"[{thousands} '’]", "").str.replace(",", ".", literal=True)
    dress = before + after
    signs = dress.str.replace_all(r"[^-()]", "")
    units = dress.str.replace_all(r"[-+()\s]", "").replace("", None)
    # Dollars beside euros, or grams beside kilograms, are not one column of numbers.
    usual_unit = units.drop_nulls().mode().sort().first()
    is_valid = signs.is_in(["", "-", "()"]) & (units.is_null() | (units == (usual_unit or "")))
    number = ("-" + number).zip_with(signs != "", number)
    return (number + "e-2" if usual_unit == "%" else number).set(~is_valid.fill_null(False), None)
