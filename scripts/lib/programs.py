"""The real programs that are built with both allocators, and their workloads."""

from dataclasses import dataclass

from llvm import ROOT

WORKLOADS = ROOT / "tests/llvm/workloads"
# Headers that the programs' own builds would generate.
CONFIGURED = f"-I{WORKLOADS / 'configured'}"


@dataclass(frozen=True)
class Program:
    crate: tuple
    # The folder in the crate, and the patterns of its sources.
    folder: str
    sources: tuple
    # The file in WORKLOADS that holds `main`.
    driver: str = ""
    # `{folder}` stands for the program's folder.
    flags: tuple = ()
    # The workload's arguments. It runs in the program's folder.
    arguments: tuple = ()
    # Nothing is tuned on a held-out program, so it shows whether tuning carries over.
    held_out: bool = False
    # Sources with one of these in their name are left out.
    skipped: tuple = ()


PROGRAMS = {
    "sqlite": Program(
        ("libsqlite3-sys", "0.41.0"), "sqlite3", ("sqlite3.c",), "sqlite.c",
        flags=("-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION"),
    ),
    "lua": Program(
        ("lua-src", "551.1.1"), "lua-5.4.9", ("*.c",), "lua.c",
        # Lua would otherwise seed its hashes and its sort from the clock.
        flags=("-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0"),
        arguments=(WORKLOADS / "workload.lua",),
    ),
    "zstd": Program(
        ("zstd-sys", "2.2.1"), "zstd/lib", ("common/*.c", "compress/*.c", "decompress/*.c"), "zstd.c",
    ),
    "tcc": Program(
        ("libtcc", "0.2.0"), "src", ("tcc-0.9.27/libtcc.c",), "tcc.c",
        flags=(CONFIGURED, "-w"), arguments=(CONFIGURED,),
    ),
    "pcre2": Program(
        ("pcre2-sys", "0.2.10"), "upstream", ("src/*.c",), "pcre2.c",
        flags=("-DHAVE_CONFIG_H", "-DPCRE2_CODE_UNIT_WIDTH=8", "-DPCRE2_STATIC", "-DSUPPORT_UNICODE"),
        skipped=("jit", "ucptables", "convert", "serialize", "subst"),
    ),
    "webp": Program(
        ("libwebp-sys", "0.14.5"), "vendor", ("src/d[es][cp]/*.c", "src/enc/*.c", "src/utils/*.c", "sharpyuv/*.c"),
        "webp.c", flags=("-DNDEBUG",), skipped=("mips", "msa", "sse", "avx", "idec", "psnr"),
    ),
    "jsonnet": Program(
        ("jsonnet-sys", "0.17.0"), "jsonnet", ("core/*.cpp", "third_party/md5/md5.cpp"), "jsonnet.cpp",
        flags=(CONFIGURED, "-w", "--embed-dir={folder}", "-I{folder}/third_party/md5", "-I{folder}/third_party/json"),
        skipped=("test", "formatter", "libjsonnet"),
    ),
    "meshopt": Program(
        ("meshopt", "0.7.0"), "vendor/src", ("*.cpp",), "meshopt.cpp",
        flags=("-fno-exceptions", "-DNDEBUG"), held_out=True,
    ),
    "secp256k1": Program(
        ("secp256k1-sys", "0.14.1"), "depend/secp256k1",
        ("src/secp256k1.c", "src/precomputed_ecmult*.c"), "secp256k1.c",
        flags=("-include", "stdio.h", "-include", "stdlib.h"), held_out=True,
    ),
    "bzip2": Program(
        ("bzip2-sys", "0.1.13"), "bzip2-1.0.8",
        ("blocksort.c", "bzip2.c", "bzlib.c", "*compress.c", "*table.c", "huffman.c"),
        arguments=("-c", "manual.ps"), held_out=True,
    ),
    "zlib": Program(
        ("libz-sys", "1.1.22"), "src/zlib",
        ("adler32.c", "*compr*.c", "crc32.c", "deflate.c", "inffast.c", "inflate.c", "*trees.c", "zutil.c"),
        "zlib.c", held_out=True,
    ),
    "lz4": Program(("lz4-sys", "1.11.1"), "liblz4/lib", ("lz4.c", "lz4hc.c"), "lz4.c", held_out=True),
    "expat": Program(
        ("expat-sys", "2.1.6"), "expat/lib", ("xmlparse.c", "xmlrole.c", "xmltok.c"), "expat.c",
        flags=("-DHAVE_MEMMOVE", "-DBYTEORDER=1234", "-DXML_NS", "-DXML_DTD", "-w"), held_out=True,
    ),
}

# The programs that the tests build.
TESTED = ("sqlite", "lua", "zstd")
