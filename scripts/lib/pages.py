"""Makes the pages of `regsplit explain` that the browser tests and the scroll benchmark open."""

from functools import cache
from pathlib import Path

import llvm
from llvm import LINUX, make, run
from programs import PROGRAMS

OUT: Path = llvm.TARGET / "explain"
regsplit = cache(llvm.regsplit)


@cache
def explain(source: Path, *options: str) -> Path:
    OUT.mkdir(parents=True, exist_ok=True)
    page = OUT / f"{source.stem}{''.join(options)}.html"
    run(regsplit(), "explain", source, "-o", page, *options)
    return page


@cache
def lua_source() -> Path:
    """The file with the main loop of Lua's interpreter, `luaV_execute`."""
    lua = PROGRAMS["lua"]
    return Path(llvm.fetch_crate(*lua.crate), lua.folder, "lvm.c")


def lua_page(*options: str) -> Path:
    """The page of that file, as clang compiles it with line tables."""
    source, ir, mir = lua_source(), OUT / "lvm.ll", OUT / "lvm.mir"
    make(ir, [source], "clang-22", f"--target={LINUX}", "-O2", "-gline-tables-only", "-S", "-emit-llvm", source, "-o", ir)
    make(mir, [ir], "llc-22", "-O2", "-stop-before=greedy", ir, "-o", mir)
    return explain(mir, *options)
