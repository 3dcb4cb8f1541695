"""CSV files as people and spreadsheets save them."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from oodlens.errors import OodlensError

Columns = Mapping[str, Sequence[str]]

_DELIMITERS = ",;\t|"
_END = "\uffff"
# Text that a spreadsheet would run. Leading apostrophes count, so that quoting can be undone.
_FORMULA = re.compile(r"'*\s*[=+\-@]")


class Row(dict[str, str]):
    """Stripped cells by column name, and the `line` of the file on which the row ends."""

    line: int = 0


def read_table(
    path: str | os.PathLike[str], required: Columns, optional: Columns | None = None
) -> list[Row]:
    """The non-empty rows below the header. Columns map a name to its other accepted spellings.

    An optional column that the file lacks is absent from the rows; an empty cell is "".
    """
    # An unclosed quote swallows the rest of the file, and this last line with it.
    text = f"{_read_text(path)}\n{_END}"
    wanted = {**required, **(optional or {})}
    candidates = []
    for delimiter in _DELIMITERS:
        records = _parse(path, text, delimiter)
        for start, (line, header) in enumerate(records):
            columns = _locate(header, wanted)
            if columns and columns.keys() >= required.keys():
                # A title can hold a column's name too; the header is the row that names most.
                rank = (-len(columns), line, -len(header))
                candidates.append((rank, columns, header, records, start))
    if not candidates:
        names = " and ".join(f"'{name}'" for name in required)
        raise OodlensError(f"{path} has no header row with {names}. Add one above the data.")
    _, columns, header, records, start = min(candidates, key=lambda candidate: candidate[0])
    for name, positions in columns.items():
        if len(positions) > 1:
            raise OodlensError(f"{path} has {len(positions)} columns for '{name}'. Keep one.")
    if records.pop()[1] != [_END]:
        line = records[-1][0] + 1 if records else 1
        raise OodlensError(f"{path}, line {line}: a double quote is never closed. Close it.")
    rows = []
    for line, cells in records[start + 1 :]:
        if any(cells[len(header) :]):
            raise OodlensError(
                f"{path}, line {line}: more cells than the header has. "
                "Put double quotes around text that contains the separator."
            )
        row = Row({name: _unquote("".join(cells[at : at + 1])) for name, (at,) in columns.items()})
        row.line = line
        if cells != header and any(row.values()):  # Joined files repeat the header.
            rows.append(row)
    return rows


def write_table(
    path: str | os.PathLike[str], columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> None:
    """Write UTF-8 CSV. None is an empty cell; text that looks like a formula gets an apostrophe."""
    with open(path, "w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(map(_quote, columns))
        writer.writerows([_quote(row.get(column)) for column in columns] for row in rows)


def _read_text(path: str | os.PathLike[str]) -> str:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise OodlensError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if "\0" in text:
        raise OodlensError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.")
    return text


def _parse(path: str | os.PathLike[str], text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise OodlensError(
            f"{path}, line {reader.line_num}: {error}. Look for an unclosed double quote."
        ) from None


def _locate(header: Sequence[str], wanted: Columns) -> dict[str, list[int]]:
    """Each column's positions under the first of its spellings that the header has."""
    keys = [_key(cell) for cell in header]
    found = {}
    for name, aliases in wanted.items():
        for spelling in map(_key, (name, *aliases)):
            if spelling in keys:
                found[name] = [at for at, key in enumerate(keys) if key == spelling]
                break
    return found


def _key(name: str) -> str:
    return "".join(name.casefold().replace("_", " ").replace("-", " ").split())


def _quote(value: object) -> object:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unquote(cell: str) -> str:
    return cell[1:].strip() if cell.startswith("'") and _FORMULA.match(cell) else cell
