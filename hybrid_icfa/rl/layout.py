"""A grid's map, as tables with one row for each cell."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hybrid_icfa.errors import InputError, require_count

MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])  # up, right, down, left


@dataclass(frozen=True, eq=False)
class Layout:
    """Cells are numbered row by row, and `successors[cell, action]` is where a move ends."""

    rows: tuple[str, ...]
    start: int
    goal: int
    successors: NDArray[np.intp]
    observations: NDArray[np.float32]
    progress: NDArray[np.float64]


def open_square(size: int) -> str:
    require_count("size", size, at_least=2)
    cells = "S" + "." * (size * size - 2) + "G"
    return "\n".join(cells[start : start + size] for start in range(0, len(cells), size))


def read_layout(text: str) -> Layout:
    lines = text.removeprefix("\ufeff").splitlines()
    rows = tuple("".join(line.split()) for line in lines if line.strip())
    cells = "".join(rows)
    if unknown := set(cells) - set("SG#."):
        raise InputError(f"a layout is drawn with S, G, # and ., not {min(unknown)!r}")
    if cells.count("S") != 1 or cells.count("G") != 1:
        raise InputError("a layout needs exactly one S and one G")
    if len(set(map(len, rows))) > 1:
        raise InputError(f"a layout's rows must be of one length, not {[len(row) for row in rows]}")

    start, goal, width = cells.index("S"), cells.index("G"), len(rows[0])
    numbers = np.arange(len(cells))
    places = np.column_stack(np.divmod(numbers, width))
    corner = places[-1]
    targets = np.clip(places[:, None] + MOVES, 0, corner) @ (width, 1)
    walls = np.array(list(cells)) == "#"
    distances = np.abs(places - places[goal]).sum(axis=1)
    return Layout(
        rows,
        start,
        goal,
        successors=np.where(walls[targets], numbers[:, None], targets),
        observations=(2 * places / np.maximum(corner, 1) - 1).astype(np.float32),
        progress=1 - distances / distances[start],
    )


def shortest_path(layout: Layout) -> int:
    """The fewest moves from the start to the goal."""
    seen, frontier, moves = {layout.start}, {layout.start}, 0
    while layout.goal not in frontier:
        frontier = set(layout.successors[list(frontier)].ravel().tolist()) - seen
        if not frontier:
            raise InputError("the layout's walls leave no way from S to G")
        seen |= frontier
        moves += 1
    return moves
