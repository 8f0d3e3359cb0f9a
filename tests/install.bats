#!/usr/bin/env bats
# make install, uninstall and dist, bash completion, and the recipes for clusters.
load common

# It installs what is built, and builds nothing.
made() {
    MAKEFLAGS='' make -s -C "$ROOT" -o all BUILD="$BUILD" "$@"
}

@test "an installed tree works where it is moved, and uninstall takes back only what it put there" {
    (umask 077 && made install DESTDIR="$PWD/a stage" PREFIX=/opt/x)
    [ "$(cd "a stage" && echo ./*/*)" = ./opt/x ]
    [ -z "$(find "a stage" -type l -o ! -perm -o=r -o -type d ! -perm -o=x)" ]
    mv "a stage/opt/x" "moved tree"
    for tool in "$BUILD"/bin/*; do
        [ -x "moved tree/bin/${tool##*/}" ]
        [ -s "moved tree/share/man/man1/${tool##*/}.1" ]
        [ -s "moved tree/share/bash-completion/completions/${tool##*/}" ]
    done
    [ -s "moved tree/share/man/man5/tdf.5" ]
    diff -x '*.mk' "$ROOT/models" "moved tree/share/tdfold/models"
    [ ! -e "$BUILD/lib/tdfold" ] || diff -r "$BUILD/lib/tdfold" "moved tree/lib/tdfold"
    ln -s "moved tree/bin/tdf-predict" linked
    fasta a "$VILLIN" | ./linked --model base | cmp - <(fasta a "$VILLIN" | tdf-predict --model base)
    mv "moved tree/share/tdfold/models/"{base,mine}.safetensors
    fasta a MKVL | refused 1 "no model named 'base' in $PWD/moved tree" ./linked --model base

    made uninstall PREFIX="$PWD/moved tree"
    [ "$(find "moved tree" -type f)" = "moved tree/share/tdfold/models/mine.safetensors" ]
    [ ! -e "moved tree/share/doc/tdfold" ]
}

@test "the tarball holds the last commit, under the tools' version" {
    git -C "$ROOT" ls-files --error-unmatch Makefile || skip "needs a git checkout"
    made dist BUILD="$PWD"
    name=tdfold-$(tdf-fold --version | cut -d ' ' -f 3)
    diff <(tar -tzf "$name.tar.gz" | grep -v /$ | sort) <(git -C "$ROOT" ls-tree -r --name-only HEAD | sed "s|^|$name/|" | sort)
}

# offers TOOL WORD...: what bash would offer for the last word.
offers() {
    # shellcheck disable=SC2016 # for the inner shell
    bash -c 'source "$0/$1"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); registered=($(complete -p "$1"))
        "${registered[-2]}" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"' "$BUILD/completions" "$@"
}

@test "completion offers each tool's options, their choices and the models" {
    for path in "$BUILD"/bin/*; do
        tool=${path##*/}
        [ "$(offers "$tool" -)" = "$("$tool" --help | awk '/^  (-.,|   ) --/ { print $1 ~ /,/ ? $2 : $1 }' | xargs)" ]
    done
    [ "$(offers tdf-predict --o)" = "--outdir --overwrite --output" ]
    [ "$(offers tdf-diffuse --sampler d)" = "ddim dpm" ]
    [ "$(offers tdf-fold --format = c) $(offers tdf-fold --format =)" = "cif pdb cif stream" ]
    [ "$(offers tdf-fold --device "")" = "auto cpu cuda" ]
    [ "$(offers tdf-encode --model "")" = "base esm2-35m esm2-650m" ]
    touch bespoke.safetensors
    [ "$(TDFOLD_MODELS=. offers tdf-encode --model b)" = "bespoke base" ]
    [ "$(offers tdf-encode -o -)$(offers tdf-encode --quiet seq)" = "" ]
}

batch() {
    for length in 20 5 12 9 30 4; do fasta "p$((length % 5))" "${UBIQUITIN:0:length}"; done >"it's {} \$x.fa"
    BATCH=(--model base "it's {} \$x.fa" --outdir)
    tdf-predict "${BATCH[@]}" whole
}

@test "GNU parallel's workers give one process's files, though one is killed" {
    needs_program parallel
    batch
    mkdir shim
    cat >shim/tdf-predict <<END
#!/bin/sh
echo "\$2 \$4" >>calls
if mkdir once 2>/dev/null; then kill -KILL \$\$; fi
exec "$BUILD/bin/tdf-predict" "\$@" --device cpu
END
    chmod +x shim/tdf-predict
    HOME=$PWD CUDA_VISIBLE_DEVICES=4,6,7 PATH=$PWD/shim:$PATH "$ROOT/examples/cluster/workers" "${BATCH[@]}" models
    same_models models whole
    [ "$(sort -u calls | xargs) $(wc -l <calls)" = "cuda:0 1/3 cuda:1 2/3 cuda:2 3/3 4" ]
}

@test "the tasks of the Slurm array give one process's files, however they are numbered" {
    batch
    task() {
        SLURM_ARRAY_TASK_ID=$1 SLURM_ARRAY_TASK_MIN=$2 SLURM_ARRAY_TASK_MAX=$3 SLURM_ARRAY_TASK_COUNT=$4 \
            SLURM_CPUS_ON_NODE=1 "$ROOT/examples/cluster/array.sbatch" "${BATCH[@]}" models
    }
    task 0 0 2 3
    task 2 1 3 3
    refused 2 "set SHARDS" task 3 3 3 1
    SHARDS=3 task 3 3 3 1
    same_models models whole
}
