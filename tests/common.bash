# What every bats file loads. Each test starts in an empty folder, with the tools on its PATH and a cache of its own.
# shellcheck disable=SC2034 # the variables are the tests' to use
bats_require_minimum_version 1.5.0

ROOT=$(realpath "$BATS_TEST_DIRNAME/..")
BUILD=$(cd "$ROOT" && realpath "${BUILD:-build}")
GOLDEN=$ROOT/tests/golden
SHARED=${SHARED:-$ROOT/../shared}
PYTHON=${PYTHON:-$ROOT/build/venv/bin/python}
USER_CACHE=${USER_CACHE:-${TDFOLD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tdfold}}
export PATH=$BUILD/bin:$PATH USER_CACHE PYTHONDONTWRITEBYTECODE=1
export LSAN_OPTIONS=suppressions=$ROOT/tests/fontconfig.supp:print_suppressions=0

VILLIN=MLSDEDFKAVFGMTRSAFANLPLWKQQNLKKEKGLF
UBIQUITIN=MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export TDFOLD_CACHE=$BATS_TEST_TMPDIR/cache
    unset TDFOLD_MODELS
    set -o pipefail
}

# fasta ID SEQUENCE [ID SEQUENCE]...
fasta() {
    printf '>%s\n%s\n' "$@"
}

# golden CASE KIND: a golden file as a record of that kind.
golden() {
    tdf-inspect --set "kind=$2" --set "id=$1" --set "model=${1%-evidence}" "$GOLDEN/$1.safetensors"
}

# refused STATUS MESSAGE COMMAND...: it ends with that status, and says that on stderr. Its stdout is in ./out.
refused() {
    local status=0
    "${@:3}" >out 2>err || status=$?
    cat err
    [ "$status" = "$1" ]
    grep -qF -- "$2" err
    [ "$(grep -c -e Sanitizer -e 'runtime error' err)" = 0 ]
}

# with_file_limit KILOBYTES COMMAND...: it can write no larger file. Its output goes to stderr, through a pipe.
with_file_limit() {
    (trap '' XFSZ && ulimit -f "$1" && "${@:2}") 2>&1 | cat >&2
}

# eventually COMMAND...: it succeeds within a minute.
eventually() {
    for _ in {1..1200}; do
        ! "$@" 2>/dev/null || return 0
        sleep 0.05
    done
    return 1
}

# in_group FILE=TEXT... -- COMMAND...: runs it where /sys/fs/cgroup is a mock that has those files.
in_group() {
    # shellcheck disable=SC2016 # for the inner shell
    unshare -rm bash -ec 'mount -t tmpfs none /sys/fs/cgroup
        for (( ; $#; )); do
            [ "$1" != -- ] || exec "${@:2}"
            install -D <(printf "%b\n" "${1#*=}") "/sys/fs/cgroup/${1%%=*}"
            shift
        done' - "$@"
}

# with_group_limit MEGABYTES COMMAND...: the command believes that its control group has so much memory.
with_group_limit() {
    in_group "memory.max=${1}000000" "memory/memory.limit_in_bytes=${1}000000" -- "${@:2}"
}

needs_mounts() {
    unshare -rm true || skip "may not mount"
}

# same_models FOLDER FOLDER: two of --outdir, but for the times.
same_models() {
    diff -r -x .tdfold -x 'summary*.tsv' "$@"
}

# oracle NAME [ARGUMENT]...: runs tests/oracles/NAME.py, which asserts with other people's libraries.
oracle() {
    "$PYTHON" "$ROOT/tests/oracles/$1.py" "${@:2}"
}

# needs_python MODULE...
needs_python() {
    "$PYTHON" -c 'import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))' "$@" ||
        skip "needs Python with: $*"
}

needs_program() {
    command -v "$1" >/dev/null || skip "needs $1"
}

needs_shared() {
    [ -e "$SHARED/$1" ] || skip "needs ../shared/$1"
}

# The default model's ESM-2, from the user's own cache.
needs_language() {
    export TDFOLD_CACHE=$USER_CACHE
    compgen -G "$TDFOLD_CACHE/esm2_t33_650M*/prepared*" >/dev/null || skip "needs ESM-2: run tdf-fetch"
}

# random_model NAME [WIDTH LAYERS HEADS]: NAME.safetensors, a model whose small ESM-2 is in the folder NAME.
random_model() {
    BUILD=$BUILD "$ROOT/tests/random-model" "$PWD/$1" "${2:-64}" "${3:-2}" "${4:-4}"
}

# flip FILE OFFSET: changes one byte.
flip() {
    local byte
    byte=$(od -An -tu1 -j "$2" -N1 "$1")
    printf '%b' "\\0$(printf %o $((byte ^ 1)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# metadata KEY [FILE]: the key's value in each record.
metadata() {
    tdf-inspect --metadata "${@:2}" | awk -F '\t' -v key="$1" '$2 == key { print $3 }' | xargs
}

# Copies of the tools that find the stand-in of tests/cuda as their CUDA back end and as the driver.
emulate() {
    [ -e "$BUILD/tests/libcuda.so.1" ] || skip "needs the CUDA Toolkit"
    [[ $BUILD != *sanitized* ]] || skip "ASan does not follow the stand-in's fibres"
    mkdir -p emulated/{bin,lib/tdfold}
    cp "$BUILD"/bin/tdf-{encode,diffuse,decode,scl,fold,predict} "$BUILD/tests/harness" emulated/bin
    ln -s "$BUILD/share" emulated/share
    ln -s "$BUILD/tests/libcuda.so.1" emulated/lib/tdfold/libtdfold-cuda.so
    export PATH=$PWD/emulated/bin:$PATH LD_LIBRARY_PATH=$BUILD/tests
}
