# A Rust that can build for AArch64 Linux. Source it from bash, after common.sh.

AARCH64_TARGET=aarch64-unknown-linux-gnu
AARCH64_RUST_VERSION=1.94.0

# use_aarch64_rust: puts such a Rust first on PATH, and has cargo link with the cross gcc and run
# with qemu. It takes the first of: the prefix in $REGSPLIT_AARCH64_RUST, the current Rust if it has
# or can add the target, and one that micromamba installs into fetched/.
use_aarch64_rust() {
    local prefix=${REGSPLIT_AARCH64_RUST:-$FETCHED/rust-aarch64}
    if [[ -d $prefix/lib/rustlib/$AARCH64_TARGET ]]; then
        export PATH=$prefix/bin:$PATH
    elif [[ -n ${REGSPLIT_AARCH64_RUST:-} ]]; then
        die "the Rust in $prefix lacks the target $AARCH64_TARGET"
    elif [[ ! -d $(rustc --print target-libdir --target $AARCH64_TARGET) ]] &&
        ! timeout 120 rustup target add $AARCH64_TARGET 2>/dev/null; then
        command -v micromamba >/dev/null ||
            die "add Rust's $AARCH64_TARGET target, or install micromamba to fetch a Rust that has it"
        micromamba create --quiet -y -p "$prefix" -c conda-forge "rust=$AARCH64_RUST_VERSION" \
            "rust-std-$AARCH64_TARGET=$AARCH64_RUST_VERSION" >&2 || die "cannot install Rust in $prefix"
        export PATH=$prefix/bin:$PATH
    fi
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
    export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=/usr/bin/gcc
}
