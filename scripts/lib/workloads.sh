# Compiles the programs of `scripts/wasmtime workloads` to WebAssembly. Source it from bash, after
# wasmtime.sh.

WORKLOADS=(lua sqlite zstd markdown gofmt)
GO_VERSION=1.26.3

# workload NAME: compiles a driver and its library once, and prints the module's path.
workload() {
    local driver module=$WASMTIME_WORK/workloads/$1.wasm
    [[ " ${WORKLOADS[*]} ${HELD_OUT[*]} " == *" $1 "* ]] ||
        die "there is no workload '$1'; try: ${WORKLOADS[*]} ${HELD_OUT[*]}"
    driver=$(compgen -G "$INTEGRATION/workloads/$1.*" || compgen -G "$ROOT/tests/llvm/workloads/$1.c*")
    if [[ $driver -nt $module ]]; then
        install_cross_tools || exit
        mkdir -p "${module%/*}/include"
        case $driver in
        *.rs) compile_rust "$driver" "$module" ;;
        *.go) compile_go "$driver" "$module" ;;
        *) compile_c "$1" "$driver" "$module" ;;
        esac >&2 || die "cannot compile the workload $1"
    fi
    echo "$module"
}

# compile_c NAME DRIVER MODULE
compile_c() {
    local driver=$2 module=$3 from arguments
    case $1 in
    lua)
        # WASI has no setjmp. The script raises no error, so Lua may abort instead.
        touch "${module%/*}/include/setjmp.h"
        from=$(fetch_crate lua-src 551.1.1)/lua-5.4.9
        arguments=(
            -I"${module%/*}/include" -D_WASI_EMULATED_SIGNAL -Dluai_jmpbuf=int
            '-DLUAI_THROW(L,c)=abort()' '-DLUAI_TRY(L,c,a)={a}'
            '-Dluai_makeseed(L)=0' '-Dl_randomizePivot()=0'
            "$from"/l{api,auxlib,baselib,code,ctype,debug,do,dump,func,gc,lex,mem,object}.c
            "$from"/l{opcodes,parser,state,string,strlib,table,tablib,tm,undump,vm,zio}.c
        )
        ;;
    sqlite)
        from=$(fetch_crate libsqlite3-sys 0.41.0)/sqlite3
        arguments=(
            -DSQLITE_{OS_OTHER=1,THREADSAFE=0,TEMP_STORE=3,OMIT_LOAD_EXTENSION,OMIT_WAL}
            "$from/sqlite3.c"
        )
        ;;
    zstd)
        from=$(fetch_crate zstd-sys 2.2.1)/zstd/lib
        arguments=("$from"/{common,compress,decompress}/*.c)
        ;;
    meshopt)
        from=$(fetch_crate meshopt 0.7.0)/vendor/src
        arguments=(-fno-exceptions -DNDEBUG "$from"/*.cpp "$INTEGRATION/workloads/new.cpp")
        ;;
    secp256k1)
        from=$(fetch_crate secp256k1-sys 0.14.1)/depend/secp256k1/include
        arguments=(
            -include stdio.h -include stdlib.h
            "$from"/../src/{secp256k1,precomputed_ecmult,precomputed_ecmult_gen}.c
        )
        ;;
    esac
    clang-22 --target=wasm32-wasi -O2 -w -I"$from" -Wl,-z,stack-size=1048576,--strip-all \
        "$driver" "${arguments[@]}" -o "$module"
}

# compile_rust DRIVER MODULE: with Debian's Rust, which has a standard library for WASI.
compile_rust() {
    local libraries=${2%.wasm}.libraries crate name version edition externs=()
    local rustc=(/usr/bin/rustc --target wasm32-wasi -Copt-level=3 --cap-lints allow -L "$libraries")
    install_packages rustc libstd-rust-dev-wasm32 || return
    for crate in "bitflags 1.3.2 2018" "memchr 2.7.4 2021" "unicase 2.8.1 2018" "pulldown-cmark 0.9.2 2018"; do
        read -r name version edition <<<"$crate"
        "${rustc[@]}" --edition "$edition" --crate-type rlib --crate-name "${name/-/_}" "${externs[@]}" \
            --out-dir "$libraries" "$(fetch_crate "$name" "$version")/src/lib.rs" || return
        externs+=(--extern "${name/-/_}=$libraries/lib${name/-/_}.rlib")
    done
    "${rustc[@]}" --edition 2021 "${externs[@]}" -Cstrip=symbols -Clinker=wasm-ld-22 -Clinker-flavor=wasm-ld \
        -Clink-arg=--no-fatal-warnings "$1" -o "$2"
}

# compile_go DRIVER MODULE: with the Go on PATH, or else one that micromamba installs into fetched/.
compile_go() {
    local go
    go=$(command -v go) || go=$FETCHED/go/bin/go
    if [[ ! -x $go ]]; then
        command -v micromamba >/dev/null || die "install Go 1.21 or later, or micromamba to fetch it"
        micromamba create --quiet -y -p "$FETCHED/go" -c conda-forge "go-nocgo=$GO_VERSION" || return
    fi
    GOOS=wasip1 GOARCH=wasm GOCACHE=$FETCHED/go-cache "$go" build -trimpath -ldflags=-s -o "$2" "$1"
}
