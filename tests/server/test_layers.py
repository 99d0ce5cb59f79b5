import ast
from pathlib import Path

import pytest

SERVER = Path(__file__).parents[2] / "hybrid_icfa" / "server"
DOCUMENTED = {"os._exit"}


def is_private(name):
    return name == "__dict__" or (name.startswith("_") and not name.endswith("__"))


def private_uses(source):
    """Of anything but `self`, also by way of `getattr`, `vars` or an import."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(ast.Name("self")) | ast.Call(ast.Name(), [ast.Name("self"), *_]):
                pass
            case ast.Attribute(_, name) if is_private(name):
                yield ast.unparse(node)
            case ast.Call(ast.Name("getattr" | "setattr" | "hasattr"), [_, ast.Constant(name), *_]):
                if is_private(name):
                    yield ast.unparse(node)
            case ast.Call(ast.Name("vars"), [_]):
                yield ast.unparse(node)
            case ast.ImportFrom(_, aliases):
                yield from (alias.name for alias in aliases if is_private(alias.name))


@pytest.mark.parametrize("path", sorted(SERVER.rglob("*.py")), ids=lambda path: path.stem)
def test_the_proxy_uses_no_private_member_but_its_own(path):
    assert set(private_uses(path.read_text(encoding="utf-8"))) <= DOCUMENTED


@pytest.mark.parametrize(
    "source",
    [
        "self.model._dialect",
        "getattr(model, '_address')",
        "vars(model)",
        "model.__dict__",
        "from a import _b",
    ],
)
def test_each_kind_of_private_use_is_found(source):
    assert list(private_uses(source))
