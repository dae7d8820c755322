#!/usr/bin/python3
"""Checks two rules about names. Usage: tests/names.py [ROOT]

No type name is declared twice, even privately, so that each has one meaning. And only the lights, the glTF
reader and the scene's header know what kinds of light there are, so that a new kind changes nothing else.
"""
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

FOLDERS = ("core", "host", "server", "client")

MAY_KNOW_KINDS = ("core/lights", "core/io/gltf", "core/scene/scene_light.h")
ASKS_KIND = re.compile(r"""
    \b(light_(kind|shape|profile) | LIGHT_(POINT|SPOT|SUN) | LIGHT_(SHAPE|PROFILE|VARIANT)_\w*)\b
    | (\.|->) \s* (shape_kind|profile)\b
""", re.X)

NOT_CODE = re.compile(r"""/\*.*?\*/ | //[^\n]* | "(\\.|[^"\\\n])*" | '(\\.|[^'\\\n])*'""", re.X | re.S)

# What a declaration may have that is not its name: qualifiers, and the openings of bodies, sizes, attributes
# and macros such as ARRAY.
QUALIFIER = re.compile(r"\b(const|volatile|restrict)\b")
OPENING = re.compile(r"[{[] | \b(__attribute__|_Atomic|[A-Z][A-Z0-9_]+) \s* \((?!\s*\*)", re.X)


def code_of(path: Path) -> str:
    """The file without its comments and literals, line for line."""
    return NOT_CODE.sub(lambda found: " " + "\n" * found[0].count("\n"), path.read_text())


def line_at(code: str, offset: int) -> int:
    return code.count("\n", 0, offset) + 1


def outermost(code: str, start: int) -> Iterator[int]:
    """The offsets from `start` on after which no bracket is open."""
    depth = 0
    for at in range(start, len(code)):
        depth += (code[at] in "([{") - (code[at] in ")]}")
        if depth == 0:
            yield at


def declarators(code: str, start: int) -> Iterator[str]:
    """The parts of a declaration between its outermost commas."""
    for at in outermost(code, start):
        if code[at] in ",;":
            yield code[start:at]
            start = at + 1
        if code[at] == ";":
            return


def name_in(declarator: str) -> str | None:
    declarator = QUALIFIER.sub(" ", declarator)
    while opening := OPENING.search(declarator):
        closing = next(outermost(declarator, opening.end() - 1))
        declarator = declarator[:opening.start()] + " " + declarator[closing + 1:]
    # A pointer to a function, or else the word before the parameters or the end.
    found = re.match(r"[^(]*\(\s*\*[\s*]*(\w+)", declarator) or re.search(r"(\w+)\s*(\(|$)", declarator)
    return found[1] if found else None


def faults(root: Path) -> Iterator[str]:
    files = sorted(path.relative_to(root) for top in FOLDERS
                   for path in (root / top).rglob("*") if path.suffix in (".c", ".cc", ".h"))
    if not files:
        yield f"{root}: has no sources"

    declared: defaultdict[str, list[str]] = defaultdict(list)
    for file in files:
        code = code_of(root / file)
        for typedef in re.finditer(r"\btypedef\b", code):
            place = f"{file}:{line_at(code, typedef.start())}"
            for name in map(name_in, declarators(code, typedef.end())):
                if name:
                    declared[name].append(place)
                else:
                    yield f"{place}: this typedef's name cannot be found"
        if not any(file.is_relative_to(allowed) for allowed in MAY_KNOW_KINDS):
            for use in ASKS_KIND.finditer(code):
                yield f"{file}:{line_at(code, use.start())}: {''.join(use[0].split())} asks a light's kind"

    for name, places in sorted(declared.items()):
        if len(places) > 1:
            yield f"the type {name} is declared more than once: " + ", ".join(places)


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent)) or None)
