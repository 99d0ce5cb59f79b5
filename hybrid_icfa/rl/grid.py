"""The sparse-reward navigation task, as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from hybrid_icfa.errors import InputError, require_count
from hybrid_icfa.rl.layout import MOVES, Distance, hairpin, read_layout

Position = NDArray[np.float32]

COLOURS = {
    ".": (255, 255, 255),
    "#": (68, 68, 68),
    "S": (204, 204, 204),
    "G": (0, 158, 115),
    "@": (0, 114, 178),
}
CELL_PIXELS = 16


class SparseGrid(gymnasium.Env[Position, np.int64]):
    """Walk from S to G. Reaching G pays 1, and nothing else pays anything.

    The actions are up, right, down and left; a move into a wall or off the edge stays put. The
    observation is the row and the column, each scaled to [-1, 1]. `info["progress"]` is the share of
    the distance from S to G that has been covered.

    Args:
        layout: A map, as lines of `S`, `G`, `#` for a wall and `.` for floor. A number draws two halls
            with a wall of that length between S and G.
        max_steps: Where an episode is truncated. The default is twice the shortest path.
        distance: What progress is measured by. "manhattan" ignores walls, so it can mislead.
        render_mode: "ansi" for text, or "rgb_array" for an image. SB3 asks for the image whenever it
            makes an environment from its name.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self,
        layout: int | str = 7,
        *,
        max_steps: int | None = None,
        distance: Distance = "path",
        render_mode: str | None = None,
    ) -> None:
        self.layout = read_layout(layout if isinstance(layout, str) else hairpin(layout), distance)
        self.max_steps = 2 * self.layout.shortest_path if max_steps is None else max_steps
        require_count("max_steps", self.max_steps, at_least=self.layout.shortest_path)
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f'render_mode must be "ansi", "rgb_array" or None, not {render_mode!r}')
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(-1, 1, shape=(2,), dtype=np.float32)
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))
        self._cell, self._steps = self.layout.start, 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Position, dict[str, Any]]:
        super().reset(seed=seed)
        self._cell, self._steps = self.layout.start, 0
        return self._observe()

    def step(self, action: int | np.int64) -> tuple[Position, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise InputError(f"an action is 0, 1, 2 or 3, not {action!r}")
        self._cell = int(self.layout.successors[self._cell, int(action)])
        self._steps += 1
        position, info = self._observe()
        arrived = info["is_success"]
        return position, float(arrived), arrived, not arrived and self._steps >= self.max_steps, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        rows = [list(row) for row in self.layout.rows]
        row, column = divmod(self._cell, len(rows[0]))
        rows[row][column] = "@"
        if self.render_mode == "ansi":
            return "\n".join(map("".join, rows))
        cells = np.array([[COLOURS[mark] for mark in row] for row in rows], dtype=np.uint8)
        return cells.repeat(CELL_PIXELS, axis=0).repeat(CELL_PIXELS, axis=1)

    def _observe(self) -> tuple[Position, dict[str, Any]]:
        info = {
            "progress": float(self.layout.progress[self._cell]),
            "is_success": self._cell == self.layout.goal,
        }
        return self.layout.observations[self._cell].copy(), info
