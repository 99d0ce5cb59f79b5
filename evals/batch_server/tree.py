"""The cache as a tree of tokens, so that a start which sequences share is computed once."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from evals.batch_server.sampling import Likeliest


@dataclass(eq=False, slots=True)
class Node:
    token: int
    slot: int
    parent: "Node | None"
    children: dict[int, "Node"] = field(default_factory=dict)
    following: Likeliest | None = None
    users: int = 0


class Tree:
    def __init__(self, slots: int) -> None:
        self.root = Node(-1, -1, None)
        self._free = list(reversed(range(slots)))
        self._idle: OrderedDict[Node, None] = OrderedDict()  # a child always comes before its parent

    def enter(self, parent: Node, token: int) -> Node:
        """The child for this token, which stays cached until it is released."""
        if token not in parent.children:
            parent.children[token] = Node(token, self._free.pop() if self._free else self._evict(), parent)
        node = parent.children[token]
        node.users += 1
        self._idle.pop(node, None)
        return node

    def release(self, path: Sequence[Node]) -> None:
        for node in reversed(path):
            node.users -= 1
            if not node.users:
                self._idle[node] = None

    def _evict(self) -> int:
        leaf, _ = self._idle.popitem(last=False)
        del leaf.parent.children[leaf.token]
        return leaf.slot
