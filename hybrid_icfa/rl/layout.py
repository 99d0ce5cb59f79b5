"""A grid's map, as tables with one row for each cell."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hybrid_icfa.errors import InputError, require_count

Distance = Literal["path", "manhattan"]
MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])  # up, right, down, left


@dataclass(frozen=True, eq=False)
class Layout:
    """Cells are numbered row by row, and `successors[cell, action]` is where a move ends."""

    rows: tuple[str, ...]
    start: int
    goal: int
    shortest_path: int
    successors: NDArray[np.intp]
    observations: NDArray[np.float32]
    progress: NDArray[np.float64]


def hairpin(wall: int) -> str:
    """Two halls joined at the far end. On open floor, a policy that drifts one way can find G by luck."""
    require_count("the wall's length", wall)
    floor = "." * (wall + 3)
    return "\n".join([floor, "S" + floor[1:], floor, "#" * wall + "...", floor, "G" + floor[1:], floor])


def read_layout(text: str, distance: Distance) -> Layout:
    if distance not in ("path", "manhattan"):
        raise InputError(f'distance must be "path" or "manhattan", not {distance!r}')
    rows = _rows(text)
    cells, width = "".join(rows), len(rows[0])
    start, goal = cells.index("S"), cells.index("G")
    numbers = np.arange(len(cells))
    places = np.column_stack(np.divmod(numbers, width))
    corner = places[-1]
    targets = np.clip(places[:, None] + MOVES, 0, corner) @ (width, 1)
    walls = np.array(list(cells)) == "#"
    successors = np.where(walls[targets], numbers[:, None], targets)

    moves = _moves_from(goal, successors)
    if np.isinf(moves[start]):
        raise InputError("the layout's walls leave no way from S to G")
    distances = moves if distance == "path" else np.abs(places - places[goal]).sum(axis=1)
    observations = (2 * places / np.maximum(corner, 1) - 1).astype(np.float32)
    progress = 1 - distances / distances[start]
    return Layout(rows, start, goal, int(moves[start]), successors, observations, progress)


def _rows(text: str) -> tuple[str, ...]:
    lines = text.removeprefix("\ufeff").splitlines()
    rows = tuple("".join(line.split()) for line in lines if line.strip())
    cells = "".join(rows)
    if unknown := set(cells) - set("SG#."):
        raise InputError(f"a layout is drawn with S, G, # and ., not {min(unknown)!r}")
    if cells.count("S") != 1 or cells.count("G") != 1:
        raise InputError("a layout needs exactly one S and one G")
    if len(set(map(len, rows))) > 1:
        raise InputError(f"a layout's rows must be of one length, not {[len(row) for row in rows]}")
    return rows


def _moves_from(cell: int, successors: NDArray[np.intp]) -> NDArray[np.float64]:
    moves = np.full(len(successors), np.inf)
    frontier, count = np.array([cell]), 0
    while frontier.size:
        moves[frontier] = count
        reached = np.unique(successors[frontier])
        frontier, count = reached[np.isinf(moves[reached])], count + 1
    return moves
