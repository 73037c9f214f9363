# Shared by the scripts: where things are, and how to fetch them. Source it from bash.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
FETCHED=$ROOT/fetched
mkdir -p "$FETCHED"

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# install_packages NAME...: installs those Debian packages that are missing.
install_packages() {
    local name missing=() sudo=()
    command -v dpkg-query >/dev/null || die "this needs Debian's packages: $*"
    for name; do
        dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>/dev/null | grep -x installed >/dev/null ||
            missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    echo "installing ${missing[*]}" >&2
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# install_cross_tools: installs what compiles C and C++ for AArch64 and WebAssembly, and qemu.
install_cross_tools() {
    install_packages clang-22 llvm-22 lld-22 qemu-user g++-aarch64-linux-gnu libc6-dev-arm64-cross \
        wasi-libc libclang-rt-22-dev-wasm32
}

# python_tools NAME PACKAGE...: installs those packages once, into the environment fetched/NAME.
python_tools() {
    local folder=$FETCHED/$1
    [[ $(cat "$folder/installed" 2>/dev/null) != "${*:2}" ]] || return 0
    python3 -m venv "$folder" 2>/dev/null || { install_packages python3-venv && python3 -m venv "$folder"; }
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check "${@:2}" >&2 || die "cannot install ${*:2}"
    echo "${*:2}" >"$folder/installed"
}

# fetch_crate NAME VERSION: unpacks that crate's sources once, and prints their folder.
fetch_crate() {
    local folder=$FETCHED/crates/$1-$2 scratch
    if [[ ! -d $folder ]]; then
        mkdir -p "$FETCHED/crates"
        scratch=$(mktemp -d "$FETCHED/crates/.fetch.XXXXXX")
        cat >"$scratch/Cargo.toml" <<TOML
[workspace]
[package]
name = "fetch"
edition = "2021"
[lib]
path = "lib.rs"
[dependencies]
$1 = { version = "=$2", default-features = false }
TOML
        touch "$scratch/lib.rs"
        (cd "$scratch" && cargo vendor --quiet --respect-source-config vendor >/dev/null) ||
            die "cannot fetch the crate $1 $2"
        mv -T "$scratch/vendor/$1" "$folder" || [[ -d $folder ]] || die "cannot create $folder"
        rm -r "$scratch"
    fi
    echo "$folder"
}
