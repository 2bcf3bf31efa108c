"""The modules of the package stand in layers."""

import ast
from graphlib import TopologicalSorter


def imported_names(path):
    """Also those in functions and under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import."
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_form_no_cycle(root):
    paths = {
        ".".join(path.relative_to(root / "python").with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for pattern in ("*.py", "*.pyi")
        for path in (root / "python/rankstream").rglob(pattern)
    }
    graph = {
        module: {n if n in paths else n.rpartition(".")[0] for n in imported_names(path)}
        for module, path in paths.items()
    }
    assert "rankstream.torch._conv1d" in graph["rankstream.torch._conversion"]
    TopologicalSorter(graph).prepare()
