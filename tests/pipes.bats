#!/usr/bin/env bats
# A closed pipe, a failed write and a dying tool before it, for every tool.
# shellcheck disable=SC2317 # each_tool calls the checks
load common

# An input for each tool, with two records where it takes several.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    fasta a "${VILLIN:0:20}" b "${VILLIN:0:20}" >two.fa
    for stage in encode diffuse decode scl; do
        tdf-predict --model base --until $stage two.fa -o $stage.tdf
    done
    tdf-fold scl.tdf --outdir models
    fasta a "$VILLIN" other "W${VILLIN:1}" >a.a3m
}

# each_tool FUNCTION: calls it with each tool's input, and then its command without that operand.
each_tool() {
    local input command
    cp -r "$BATS_FILE_TMPDIR"/* .
    while read -r input command; do
        echo "$command $input"
        # shellcheck disable=SC2086 # several words
        "$1" "$input" $command </dev/null
    done <<END
two.fa tdf-encode --model base
encode.tdf tdf-diffuse
diffuse.tdf tdf-decode
decode.tdf tdf-scl
scl.tdf tdf-fold
two.fa tdf-predict --model base
encode.tdf tdf-predict
a.a3m tdf-msa
decode.tdf tdf-thread --template models/a.pdb
models/a.pdb tdf-geom
models/a.pdb tdf-chains --min-length 4
decode.tdf score_against_a
decode.tdf tdf-plot
decode.tdf tdf-inspect
decode.tdf tdf-inspect --select
decode.tdf tdf-inspect --dump
END
}

score_against_a() {
    tdf-score "$@" models/a.pdb
}
export -f score_against_a

# Opens descriptor 5 on a pipe whose reader has gone.
open_dead_pipe() {
    mkfifo dead
    exec 6<>dead
    exec 5>dead 6<&-
}

# with_sigpipe default|ignore COMMAND...: runs it into the dead pipe.
with_sigpipe() {
    env "--$1-signal=PIPE" bash -c '"$@"' - "${@:2}" >&5
}

@test "a closed pipe ends every tool by SIGPIPE, in silence, or with a message if that signal is ignored" {
    open_dead_pipe
    check() {
        run -141 with_sigpipe default "${@:2}" "$1"
        [[ $output != *annot* && $output != *roken* ]]
        refused 1 "Broken pipe" with_sigpipe ignore "${@:2}" "$1"
    }
    each_tool check
}

@test "a tool does not finish its record, or wait for the next, once its reader has gone" {
    "$ROOT/tests/speed/chains" 700 >long.fa
    mkfifo silent
    exec 7<>silent
    slow="--model base --device cpu --threads 1"
    for command in "tdf-predict $slow --steps 100 long.fa" "tdf-encode $slow long.fa | tdf-diffuse --steps 100 | tdf-decode | tdf-scl | tdf-fold" \
        "tdf-diffuse silent" "tdf-geom silent" "tdf-msa silent" "tdf-chains silent" "tdf-inspect --select silent"; do
        run -141 timeout 20 env --default-signal=PIPE bash -o pipefail -c "$command | sleep 0.2"
    done
}

@test "a failed write is every tool's failure, with the file and the cause, and leaves an older file alone" {
    to_full() { "$@" >/dev/full; }
    check() {
        refused 1 "stdout: No space left on device" to_full "${@:2}" "$1"
        echo precious >old.png
        refused 1 "old.png: File too large" with_file_limit 0 "${@:2}" "$1" -o old.png
        [ "$(cat old.png)" = precious ]
    }
    each_tool check
    [ -z "$(find . -name '*.part')" ]
}

@test "a failed write of images or models stops the run, without waiting for more input" {
    cp "$BATS_FILE_TMPDIR"/*.tdf .
    mkfifo silent
    exec 7<>silent
    for case in "diffuse.tdf maps/a.dist.png tdf-decode --png" "diffuse.tdf maps/a.npz tdf-decode --npz" \
        "scl.tdf models/a.json tdf-fold --outdir"; do
        read -r input blocked tool option <<<"$case"
        mkdir -p "$blocked"
        refused 1 "cannot write $blocked: Is a directory" timeout 20 "$tool" "$option" "${blocked%/*}" "$input" silent
        rm -r "${blocked%/*}"
    done
}

@test "when the tool before it dies, at once or between records or within one, every tool fails" {
    check() {
        local sizes=(0)
        [[ $1 != *.tdf ]] || sizes+=(100 "$(tdf-inspect --id a --select --set last=false "$1" | wc -c)" $(($(wc -c <"$1") - 9)))
        for size in "${sizes[@]}"; do
            head -c "$size" "$1" | refused 1 stdin "${@:2}" -
        done
    }
    each_tool check
}

@test "killing any tool of the pipe ends them all, and the last fails without pipefail" {
    for _ in {1..2000}; do fasta a "$VILLIN"; done >many.fa
    for victim in 0 1 2 3 4; do
        rm -rf models
        # shellcheck disable=SC2016 # for the inner shell
        timeout 60 env --default-signal=PIPE bash -c 'tool() { echo $BASHPID >"pid$1"; exec "${@:2}" --threads 1; }
            tool 0 tdf-encode --model base many.fa | tool 1 tdf-diffuse | tool 2 tdf-decode | tool 3 tdf-scl |
                tool 4 tdf-fold --outdir models; echo "${PIPESTATUS[*]}" >statuses' 2>err &
        eventually test -e models/a.json
        kill -KILL "$(cat pid$victim)"
        wait $!
        expected=(141 141 141 141 137 1 1 1 1)
        [ "$(cat statuses)" = "${expected[*]:4 - victim:5}" ]
        [ $victim = 4 ] || grep -F "the stream is cut" models/summary.tsv
    done
}
