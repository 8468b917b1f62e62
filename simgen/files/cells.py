"""Read the words and numbers of files that people type, paste or save from a spreadsheet."""

import csv
import re
import unicodedata
from typing import Literal

Comma = Literal["decimal", "thousands", "either"]
"""What a comma in a number stands for. With ``either``, a number such as 1,234 is ambiguous."""

FENCE = r"```\w*"
"""Matches the line above or below text that was copied from Markdown."""
_SPACED_THOUSANDS = re.compile(r"[-+]?\d{1,3}([ ']\d{3})+([.,]\d+)?")
_COMMA_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_POINT_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
_ACCOUNTING_NEGATIVE = re.compile(r"\((\d[\d.,]*)\)|(\d[\d.,]*)-")


def plain_text(text: str) -> str:
    """Replace typeset spaces, minus signs and full-width characters by the plain ones."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")


def keyword(text: str) -> str:
    """Return a word as it is compared with a list of choices: in small letters, with no full stop."""
    return plain_text(text).strip().removesuffix(".").lower()


def separator_of(heading: str) -> str | None:
    return next((mark for mark in ";\t," if mark in heading), None)


def split_cells(line: str, separator: str) -> list[str]:
    """Return a line's cells, without their quotes and without any empty ones at the end."""
    try:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:  # A cell of over 128 kB, which is no number either way.
        return [line]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def without_thousands_points(column: list[str]) -> list[str]:
    """Remove the points from a column of numbers such as 42.667, if one such as 1.001.008 shows what they mean."""
    grouped = [bool(_POINT_THOUSANDS.fullmatch(cell)) for cell in column if "." in cell]
    is_clear = all(grouped) and any(cell.count(".") > 1 for cell in column)
    return [cell.replace(".", "") for cell in column] if is_clear else column


def number_text(cell: str, comma: Comma, unit: str | None = None) -> str:
    """Return a cell as ``float`` takes it, if it is an unambiguous number. It may end with its column's ``unit``."""
    text = plain_text(cell).replace("\N{GREEK SMALL LETTER MU}", "u").strip()
    if unit and (bare := text.removesuffix(unit).rstrip())[-1:].isdigit():
        text = bare
    if negative := _ACCOUNTING_NEGATIVE.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    if _SPACED_THOUSANDS.fullmatch(text):
        return re.sub("[ ']", "", text).replace(",", ".")
    if not _COMMA_THOUSANDS.fullmatch(text):
        return text.replace(",", ".")
    if comma == "thousands" or text.count(",") > 1 or "." in text:
        return text.replace(",", "")
    return text.replace(",", ".") if comma == "decimal" else text
