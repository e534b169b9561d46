"""Small mechanical changes to the source of the runnable reference."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).parents[2] / "reference_impl"
# Where the scheduler decides. Its I/O and its encoders are left alone.
DECIDING = (
    *(
        f"scheduler/{name}.py"
        for name in ("batch", "core", "handlers", "others", "prebind", "view")
    ),
    *(f"{name}.py" for name in ("cache", "devices", "gangs", "preemption", "queues", "volumes")),
    "constraints/*.py",
)
_NEIGHBOURS = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_OPPOSITES = {"any": "all", "all": "any", "min": "max", "max": "min"}


@dataclass(frozen=True)
class Mutant:
    """One file with one change, of the node at `index` in a walk of its tree."""

    file: str
    line: int
    change: str
    code: str
    index: int

    def source(self) -> str:
        tree = ast.parse((PACKAGE / self.file).read_text())
        old = list(ast.walk(tree))[self.index]
        new = dict(_changes(old))[self.change]
        vars(old).update(vars(new))
        old.__class__ = type(new)
        return ast.unparse(ast.fix_missing_locations(tree))


def mutants() -> Iterator[Mutant]:
    for path in sorted(path for pattern in DECIDING for path in PACKAGE.glob(pattern)):
        tree = ast.parse(path.read_text())
        functions = (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef))
        inside = {node for each in functions if each.name != "__init__" for node in ast.walk(each)}
        for index, node in enumerate(ast.walk(tree)):
            for change, _ in _changes(node) if node in inside else ():
                code = ast.unparse(node).splitlines()[0].strip()
                line = (node.ifs[-1] if isinstance(node, ast.comprehension) else node).lineno
                yield Mutant(str(path.relative_to(PACKAGE)), line, change, code, index)


def _changes(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    def but(**fields: object) -> ast.AST:
        changed = copy.copy(node)
        vars(changed).update(fields)
        return changed

    match node:
        case ast.FunctionDef(returns=ast.Constant(value=None)):
            yield "skip the handler", but(body=[ast.Pass()])
        case ast.Expr(value=ast.Call()) | ast.AugAssign() | ast.Delete():
            yield "drop the statement", ast.Pass()
        case ast.Assign(targets=[ast.Attribute() | ast.Subscript()]):
            yield "drop the statement", ast.Pass()
        case ast.If(test=test) | ast.IfExp(test=test):
            yield "flip the condition", but(test=ast.UnaryOp(ast.Not(), test))
        case ast.BoolOp(op=op, values=values):
            yield "flip the condition", but(op=ast.Or() if isinstance(op, ast.And) else ast.And())
            for part, rest in (("first", values[1:]), ("last", values[:-1])):
                yield f"drop the {part} part", but(values=rest) if rest[1:] else rest[0]
        case ast.Expr(value=ast.Yield() | ast.YieldFrom()):
            yield "drop the yield", but(value=ast.YieldFrom(ast.Tuple([], ast.Load())))
        case ast.comprehension(ifs=[*others, last]):
            yield "drop the filter", but(ifs=others)
            yield "flip the filter", but(ifs=[*others, ast.UnaryOp(ast.Not(), last)])
        case ast.Call(func=ast.Name(id=name)) if name in _OPPOSITES:
            yield "call the opposite", but(func=ast.Name(_OPPOSITES[name], ast.Load()))
        case ast.Compare(ops=[op]) if type(op) in _NEIGHBOURS:
            yield "change the bound", but(ops=[_NEIGHBOURS[type(op)]()])
