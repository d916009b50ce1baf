"""A table as LaTeX that compiles with any engine, needs no package and stays on the page."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

from eartest.display.tables import Cell, Number, Table, one_line

_ESCAPES = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "′": "$'$",
        **{character: f"\\{character}" for character in "&%$#_{}"},
    }
)
_NAME_SEPARATORS = ("/", ":", "+", "_", "-")

# Widths are counted in Latin letters, of which about two fill an em.
_LETTERS_PER_EM = 2
_LONGEST_WORD = 20
_NAME_WIDTH = 28
_PROSE_WIDTH = 52
_NOTE_WIDTH = 80
_LINES_A_PAGE = 40

# All of these hold only within the table's own environment.
_SETUP = (
    r"\centering\small\setlength{\tabcolsep}{4pt}",
    r"% With the package graphicx, a table that is wider than the text shrinks to fit.",
    r"\providecommand{\resizebox}[3]{#3}",
)
_SETUP_BEYOND_ASCII = (
    r"% pdfLaTeX prints [?] for a character that it lacks. LuaLaTeX can print any script.",
    r"\ifdefined\Umathchar\else\fontencoding{T1}\selectfont\fi",
    r"\expandafter\def\csname UTFviii@undefined@err\endcsname#1{[?]}",
)

Row = Sequence[Cell]


def as_latex(table: Table) -> str:
    """One `table` environment, or several where the rows need more than a page."""
    widths = [_wrapping_width(table, column) for column in range(len(table.header))]
    first, *later = _pages(table, widths)
    floats = [_float(table, first, widths, caption=f"{table.title}.", notes=table.notes)]
    for rows in later:
        floats.append(_float(table, rows, widths, caption=f"{table.title}, continued.", notes=()))
    return "\n".join(floats)


def _wrapping_width(table: Table, column: int) -> int | None:
    """The width at which a column's cells wrap, or None if all of them are short."""
    # Names of runs come first, and replies or verdicts last.
    limit = _PROSE_WIDTH if column == len(table.header) - 1 else _NAME_WIDTH
    return limit if any(_width(one_line(row[column])) > limit for row in table.rows) else None


def _pages(table: Table, widths: Sequence[int | None]) -> Iterator[list[Row]]:
    """The rows, in groups that each fit a page. The first shares its page with the notes."""
    page: list[Row] = []
    used = sum(_lines(note, _NOTE_WIDTH) for note in table.notes)
    for row in table.rows:
        height = max(map(_lines, row, widths))
        if page and used + height > _LINES_A_PAGE:
            yield page
            page, used = [], 0
        page.append(row)
        used += height
    yield page


def _float(
    table: Table,
    rows: Sequence[Row],
    widths: Sequence[int | None],
    *,
    caption: str,
    notes: Sequence[str],
) -> str:
    columns = "".join("r" if table.is_numeric(column) else "l" for column in range(len(widths)))
    body = [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        _row(table.header, widths),
        r"\hline",
        *(_row(row, widths) for row in rows),
        r"\hline",
        r"\end{tabular}}",
        rf"\caption{{{_escaped(caption)}}}",
        *(rf"{{\footnotesize\raggedright {_escaped(note)}\par}}" for note in notes),
    ]
    setup = _SETUP if all(map(str.isascii, body)) else _SETUP + _SETUP_BEYOND_ASCII
    return "\n".join([r"\begin{table}", *setup, *body, r"\end{table}", ""])


def _row(row: Row, widths: Sequence[int | None]) -> str:
    return " & ".join(map(_cell, row, widths)) + r" \\"


def _cell(cell: Cell, width: int | None) -> str:
    if isinstance(cell, Number):
        figure = rf"\textbf{{{_escaped(cell)}}}" if cell.is_best else _escaped(cell)
        return rf"{figure}\,{{\scriptsize {_escaped(cell.aside)}}}" if cell.aside else figure
    if width is None:
        return _escaped(cell)
    # A box and not a p column, which only the package array can set ragged.
    return rf"\parbox[t]{{{width / _LETTERS_PER_EM:g}em}}{{\raggedright {_escaped(cell)}\strut}}"


def _escaped(cell: Cell) -> str:
    # Composed, because pdfLaTeX knows "é" but not an "e" with an accent after it.
    words = unicodedata.normalize("NFC", one_line(cell)).split(" ")
    text = " ".join(map(_escaped_word, words))
    return re.sub("-(?=-)", r"-\\kern0pt", text)  # Or two hyphens would become a dash.


def _escaped_word(word: str) -> str:
    """A long word is given places to break. A sentence in Chinese is one such word."""
    pieces = _pieces(word) if _width(word) > _LONGEST_WORD else [word]
    return r"\allowbreak{}".join(piece.translate(_ESCAPES) for piece in pieces)


def _pieces(word: str) -> Iterator[str]:
    """The parts of a name such as `cascade:a/b+c`, or else a few letters at a time."""
    piece = ""
    for character in word:
        if piece.endswith(_NAME_SEPARATORS):
            ends_here = True
        elif unicodedata.category(character)[0] in "MP":
            # An accent or a comma stays with its letter, unless there is no end of them.
            ends_here = _width(piece) >= _LONGEST_WORD
        else:
            ends_here = _width(piece) >= _LONGEST_WORD // 2
        if ends_here:
            yield piece
            piece = ""
        piece += character
    yield piece


def _width(text: str) -> int:
    """Generous beyond ASCII, where a character may be twice as wide, or be printed as [?]."""
    return sum(1 if character.isascii() else 2 for character in text)


def _lines(cell: Cell, width: int | None) -> int:
    if width is None:
        return 1
    # A ragged line is seldom full.
    return max(1, math.ceil(_width(one_line(cell)) / (width - _LONGEST_WORD // 4)))
