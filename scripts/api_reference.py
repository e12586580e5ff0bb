"""Write docs/api.md from the signatures and docstrings of everything in `stillthere.__all__`.

It reads the source and does not import it, so annotations stay as they were written.
"""

import ast
import re
from functools import cache
from itertools import zip_longest
from pathlib import Path

import stillthere

SOURCE = Path(stillthere.__file__).parents[1]
PAGE = Path(__file__).resolve().parents[1] / "docs" / "api.md"
WIDTH = 100
INTRODUCTION = """# API reference

Every name that `import stillthere` offers. [Python](python.md), [detections](detections.md) and
[detectors](detectors.md) introduce them. `make api` writes this page from the docstrings."""
RETURNED = {
    "Agreement": "stillthere.results.scoring",
    "Frame": "stillthere.core.frames",
    "Region": "stillthere.core.regions",
    "Scale": "stillthere.core.regions",
    "Size": "stillthere.core.boxes",
    "Video": "stillthere.video.base",
}
"""What callers get and use, but never need to import."""


@cache
def statements(module):
    path = SOURCE.joinpath(*module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    body = ast.parse(file.read_text("utf-8")).body
    return [each for node in body for each in (node.body if isinstance(node, ast.If) else [node])]


def with_notes(body):
    """Each statement, with the string that stands under it."""
    for node, below in zip_longest(body, body[1:]):
        is_note = isinstance(below, ast.Expr) and isinstance(below.value, ast.Constant)
        yield node, " ".join(str(below.value.value).split()) if is_note else ""


def find(module, name):
    """The module, the statement and the note that define a name. None if it is not ours."""
    for node, note in with_notes(statements(module)):
        if isinstance(node, ast.ImportFrom) and name in (each.name for each in node.names):
            return find(node.module, name) if node.module.startswith("stillthere") else None
        assigned = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else None
        if name in (getattr(node, "name", None), assigned):
            return module, node, note
    return None


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in lines)


def prose(node):
    for paragraph in filter(None, (ast.get_docstring(node) or "").split("\n\n")):
        if paragraph.startswith("Args:"):
            entries = (each.split(": ", 1) for each in re.split(r"\n {4}(?! )", paragraph)[1:])
            rows = [(f"`{name}`", " ".join(text.split())) for name, text in entries]
            yield table(("argument", "meaning"), rows)
        else:
            yield f"```pycon\n{paragraph}\n```" if paragraph.startswith(">>>") else paragraph


def is_choice(node):
    return isinstance(node, ast.Assign) and ast.unparse(node.value).startswith("Literal[")


def decorators(node):
    return {ast.unparse(each).partition("(")[0] for each in node.decorator_list}


class Reference:
    def __init__(self):
        self.aliases = {}

    def page(self):
        found = [find("stillthere", name)[:2] for name in stillthere.__all__]
        functions = [each for each in found if isinstance(each[1], ast.FunctionDef)]
        sections = {
            "Functions": functions,
            "Classes": [each for each in found if each not in functions],
            "Other types": [find(module, name)[:2] for name, module in RETURNED.items()],
        }
        parts = [INTRODUCTION]
        for title, entries in sections.items():
            links = (f"[`{node.name}`](#{node.name.lower()})" for _, node in entries)
            parts.append(f"**{title}:** {', '.join(links)}")
        for title, entries in sections.items():
            parts.append(f"## {title}")
            for module, node in entries:
                describe = self.a_class if isinstance(node, ast.ClassDef) else self.a_function
                parts += [f"### {node.name}", *describe(module, node, node.name)]
        rows = [(f"`{name}`", *rest) for name, rest in sorted(self.aliases.items())]
        parts += ["### Shorthands", table(("name", "stands for", "meaning"), rows)]
        return "\n\n".join(parts) + "\n"

    def a_function(self, module, node, name):
        yield self.signature(module, node, name)
        yield from prose(node)

    def a_class(self, module, node, name):
        methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
        if "__init__" in methods and "ABC" not in map(ast.unparse, node.bases):
            yield self.signature(module, methods["__init__"], name)
        elif node.bases:
            yield f"Subclass of {' and '.join(f'`{ast.unparse(base)}`' for base in node.bases)}."
        yield from prose(node)
        public = [method for method in methods.values() if not method.name.startswith("_")]
        readable = [each for each in public if decorators(each) & {"property", "cached_property"}]
        rows = [*self.fields(module, node)]
        for each in readable:
            note = " ".join((ast.get_docstring(each) or "").split())
            rows.append((f"`{each.name}`", f"`{self.text(module, each.returns)}`", note))
        if rows:
            yield table(("attribute", "type or value", "meaning"), rows)
        for method in (each for each in public if each not in readable):
            owner = name if decorators(method) & {"classmethod", "staticmethod"} else ""
            yield from self.a_function(module, method, f"{owner}.{method.name}")

    def fields(self, module, node):
        for each, note in with_notes(node.body):
            if isinstance(each, ast.AnnAssign) and not each.target.id.startswith("_"):
                value = self.default(module, each.value)
                kind = self.text(module, each.annotation) + ("" if "field(" in value else value)
                yield f"`{each.target.id}`", f"`{kind}`", note
            elif isinstance(each, ast.Assign):
                yield f"`{ast.unparse(each.targets[0])}`", f"`{ast.unparse(each.value)}`", note

    def signature(self, module, node, name):
        given = node.args
        defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults
        pairs = zip(given.args + given.kwonlyargs, defaults + given.kw_defaults, strict=True)
        words = []
        for argument, default in pairs:
            if given.kwonlyargs[:1] == [argument]:
                words.append(f"*{given.vararg.arg if given.vararg else ''}")
            if argument.annotation:
                kind = self.text(module, argument.annotation)
                words.append(f"{argument.arg}: {kind}{self.default(module, default)}")
        words += [f"*{given.vararg.arg}"] if given.vararg and not given.kwonlyargs else []
        words += [f"**{given.kwarg.arg}"] if given.kwarg else []
        returns = "" if node.name == "__init__" else f" -> {self.text(module, node.returns)}"
        line = f"{name}({', '.join(words)}){returns}"
        if len(line) > WIDTH:
            line = "\n".join([f"{name}(", *(f"    {word}," for word in words), f"){returns}"])
        return f"```text\n{line}\n```"

    def default(self, module, value):
        if isinstance(value, ast.Name) and (found := find(module, value.id)):
            value = found[1].value if isinstance(found[1], ast.Assign) else value
        return "" if value is None else f" = {ast.unparse(value)}"

    def text(self, module, annotation):
        """An annotation as it is written. The shorthands in it are noted."""
        for name in (each.id for each in ast.walk(annotation) if isinstance(each, ast.Name)):
            home, node, note = find(module, name) or (None, None, None)
            # Two modules may mean different things by one name, so choices are spelled out.
            if ast.unparse(annotation) == name and is_choice(node):
                return ast.unparse(node.value)
            if isinstance(node, ast.Assign) and not self.aliases.get(name, ("", ""))[1]:
                self.aliases[name] = f"`{self.text(home, node.value)}`", note
        return ast.unparse(annotation)


if __name__ == "__main__":
    PAGE.write_text(Reference().page(), "utf-8")
