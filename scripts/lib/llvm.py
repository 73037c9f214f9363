"""The steps from source code to a running AArch64 program, shared by the scripts that test with LLVM."""

import functools
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FETCHED = ROOT / "fetched"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).absolute()
LINUX = "aarch64-linux-gnu"
VERIFY = ("-mllvm", "-verify-machineinstrs")


class Failure(Exception):
    """A step that did not do what it should."""


def run(*command, timeout=1200, **options):
    """Runs a command that must succeed, and returns it with its output as bytes."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, timeout=timeout, **options)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(f"{shlex.join(words)}: {error}") from error
    if done.returncode:
        errors = done.stderr.decode(errors="replace")
        # LLVM's verifier prints the whole function before it says what is wrong.
        errors = errors[max(errors.find("*** Bad machine code"), 0) :][:3000]
        raise Failure(f"{shlex.join(words)} ended with status {done.returncode}\n{errors}")
    return done


def make(product, sources, *command):
    """Runs a command, unless the same one has made `product` since its sources last changed."""
    stamp = product.with_name(product.name + ".command")
    # Paths in fetched/ are the same for every checkout that shares it.
    text = shlex.join(map(str, command)).replace(str(ROOT), ".")
    if product.exists() and stamp.exists() and stamp.read_text() == text:
        if all(source.stat().st_mtime <= stamp.stat().st_mtime for source in sources):
            return product
    product.parent.mkdir(parents=True, exist_ok=True)
    stamp.unlink(missing_ok=True)
    run(*command)
    stamp.write_text(text)
    return product


def write_if_changed(path, data):
    """Leaves the file's time alone if it holds `data` already, so that nothing is remade from it."""
    if not path.exists() or path.read_bytes() != data:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return path


def in_parallel(function, items):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


def shell_helper(script, *arguments):
    """The output of a line of bash that may use the helpers in this folder."""
    prelude = 'set -e; source "$0/common.sh"; source "$0/rust-aarch64.sh"; '
    return run("bash", "-c", prelude + script, ROOT / "scripts/lib", *arguments).stdout.decode().strip()


def fetch_crate(name, version):
    return Path(shell_helper('fetch_crate "$1" "$2"', name, version))


@functools.cache
def regsplit():
    """The command under test: $REGSPLIT, or else a release build of this checkout."""
    if "REGSPLIT" in os.environ:
        return os.environ["REGSPLIT"]
    run("cargo", "build", "--release", "--package", "regsplit-cli", cwd=ROOT)
    return TARGET / "release/regsplit"


@functools.cache
def plugin() -> Path:
    """The plug-in under test: $REGSPLIT_PLUGIN, or else a build of this checkout. `regsplit cc` will take it."""
    if "REGSPLIT_PLUGIN" not in os.environ:
        run(ROOT / "scripts/install-plugin", TARGET / "release")
        os.environ["REGSPLIT_PLUGIN"] = str(TARGET / "release/libregsplit_llvm.so")
    return Path(os.environ["REGSPLIT_PLUGIN"])


def clang(is_cxx: bool = False) -> list[str]:
    """The reference: plain clang."""
    return ["clang++-22" if is_cxx else "clang-22", f"--target={LINUX}"]


def cc(*options: str, is_cxx: bool = False) -> list[str]:
    """`regsplit cc` with its own options, in the place of `clang(is_cxx)`."""
    plugin()
    return [str(regsplit()), "cc", *options, "--clang", clang(is_cxx)[0]]


def read_stats(text):
    """The `name value` lines of `regsplit alloc --stats`."""
    return {name: float(value) for name, value in map(str.split, text.decode().splitlines())}


def install_cross_tools():
    shell_helper("install_cross_tools")


def main(function):
    try:
        sys.exit(function())
    except Failure as failure:
        sys.exit(f"{Path(sys.argv[0]).name}: {failure}")
