"""Tables, made to fit Markdown's, whose cells are single lines that span nothing."""

from turbohtml import Element, Text

_PARTS = frozenset(("thead", "tbody", "tfoot"))
_NOT_IN_A_CELL = "table,pre,h1,h2,h3,blockquote"
_LONGEST_CELL = 2000  # characters
_LONGEST_REPEATED = 200
_GROWTH = 10  # places in the grid for each cell of the source


def prepare(root: Element) -> None:
    """Give each table of data a plain grid. One that lays out a page, or holds blocks, becomes its cells in order."""
    for table in root.select("table"):
        parts = [table, *(each for each in _children(table) if each.tag in _PARTS)]
        groups = [[row for row in _children(part) if row.tag == "tr"] for part in parts]
        cells = {row: [each for each in _children(row) if each.tag in ("td", "th")] for rows in groups for row in rows}
        if not (_holds_data(table, cells) and _fill_grid(groups, cells)):
            for element in (*parts, *cells, *(cell for row in cells.values() for cell in row)):
                element.tag = "div"
        for caption in _children(table):
            if caption.tag == "caption":
                caption.tag = "p"
                table.insert_before(caption)


def _children(element: Element) -> list[Element]:
    return [each for each in element.children if isinstance(each, Element)]


def _holds_data(table: Element, cells: dict[Element, list[Element]]) -> bool:
    if table.attr("role") in ("presentation", "none") or max(map(len, cells.values()), default=0) < 2:
        return False
    if any(child.select_one(_NOT_IN_A_CELL) for child in _children(table)):
        return False
    text = table.text
    if len(text) > _LONGEST_CELL and not table.select_one("th"):
        return all(len(cell.text) <= _LONGEST_CELL for row in cells.values() for cell in row)
    return bool(text.strip())


def _fill_grid(groups: list[list[Element]], cells: dict[Element, list[Element]]) -> bool:
    """Put a cell in each place that another spans, so that every value stays under its heading.

    A cell that spans rows is repeated in them. Returns False, with nothing changed, if the grid would be far larger
    than the source.
    """
    budget = 100 + _GROWTH * sum(map(len, cells.values()))
    widest = max(map(len, cells.values()))
    grid: dict[Element, dict[int, Element | str]] = {row: {} for row in cells}
    for rows in groups:
        for number, row in enumerate(rows):
            places, column = grid[row], 0
            for cell in cells[row]:
                while column in places:
                    column += 1
                across, down = cell.attr("colspan"), cell.attr("rowspan")
                if across or down:
                    # A huge colspan is a common way to say "to the end of the row".
                    width = _span(across, 1) if _span(across, 1) <= 2 * widest else max(widest - column, 1)
                    spanned = rows[number : number + _span(down, len(rows))]
                    if (budget := budget - width * len(spanned)) < 0:
                        return False
                    text = cell.text if len(cell.text) <= _LONGEST_REPEATED else ""
                    for each in spanned:
                        grid[each] |= dict.fromkeys(range(column, column + width), "") | {column: text}
                places[column] = cell
    width = max(max(places, default=0) for places in grid.values()) + 1
    if width * len(grid) > 100 + _GROWTH * sum(map(len, cells.values())):
        return False
    for row, places in grid.items():
        for cell in cells[row]:
            cell.attrs.clear()
        if len(places) > len(cells[row]):
            tag = cells[row][0].tag if cells[row] else "td"
            filled = [places.get(column, "") for column in range(max(places) + 1)]
            row.extend([Element(tag, children=[Text(each)]) if isinstance(each, str) else each for each in filled])
    return True


def _span(value: str | None, if_zero: int) -> int:
    digits = (value or "").strip()[:6]
    return (int(digits) or if_zero) if digits.isdecimal() else 1
