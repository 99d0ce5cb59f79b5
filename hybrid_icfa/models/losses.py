"""Whether an endpoint has been losing replies. A lost one costs a token budget its whole limit."""

import math
from dataclasses import dataclass

_KEPT = 64


@dataclass(frozen=True)
class Losses:
    latest: tuple[int | None, ...] = ()  # the tokens of each reply, or `None` for one that was lost

    def after(self, tokens: int | None) -> "Losses":
        return Losses((tokens, *self.latest)[:_KEPT])

    @property
    def tokens_worth_staking(self) -> float:
        """The next reply is likelier to be lost than to be longer than this."""
        return 2 * max(filter(None, self.latest), default=0) if None in self.latest else math.inf
