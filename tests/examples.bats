#!/usr/bin/env bats
# The scripts of examples/, on the model that needs no download. geom.bats has the template study.
load structures

setup_file() {
    export MODEL=base
    fasta "a/b villin" "$VILLIN" >"$BATS_FILE_TMPDIR/my seq.fa"
}

example() {
    "$ROOT/examples/$1" "$BATS_FILE_TMPDIR/my seq.fa" "my folder" "${@:2}"
}

@test "the pipe gives tdf-predict's model, and its figures" {
    example pipe | grep geometry
    tdf-predict --model base "$BATS_FILE_TMPDIR/my seq.fa" | cmp - "my folder/model.pdb"
    [ -s "my folder/maps.png" ]
    [ -s "my folder/plddt.png" ]
}

@test "a painted contact brings two residues together" {
    needs_program pnmpaste
    read -r before after < <(example edit-image 1 36 | field distance)
    holds "$after < $before - 0.7"
    refused 1 "has 36 residues" example edit-image 1 37
}

@test "an ensemble's models differ, and come best first" {
    example ensemble 3 >table
    [ "$(field rank <table)" = "1 2 3" ]
    read -r first second third < <(field tm <table)
    holds "$first == 1 && $second < 1 && $third < 1"
    read -r first second third < <(field plddt <table)
    holds "$first >= $second && $second >= $third"
}

@test "a scan folds the 19 substitutions of a position" {
    example mutation-scan 7 >table
    [ "$(field id <table | xargs -n 1 | grep -c '^F7[A-EG-Y]$')" = 19 ]
    grep -A 1 F7P "my folder/mutants.fa" | grep -qx "${VILLIN:0:6}P${VILLIN:7}"
    holds "$(field lddt <table | cut -d ' ' -f 1) < 1"
    refused 1 "37 is not from 1 to 36" example mutation-scan 37
}

@test "Python reads joined streams as tdf-inspect does, and notices a cut" {
    needs_python numpy safetensors
    fasta a "$UBIQUITIN" b "$VILLIN" | tdf-predict --model base --until decode -o two.tdf
    cat two.tdf two.tdf | "$PYTHON" "$ROOT/examples/read_stream.py" >contacts
    near=$(tdf-inspect --tensor dist --dump two.tdf |
        awk '/^#/ { i = 0; next } { i++; for (j = i + 24; j <= NF; j++) n += $j < 11 } END { print n }')
    holds "$near > 0 && $(wc -l <contacts) == 2 * $near + 1"
    head -c -1 two.tdf | refused 1 "the stream was cut" "$PYTHON" "$ROOT/examples/read_stream.py"
}

@test "each script tells its usage" {
    for script in pipe template-study edit-image ensemble mutation-scan; do
        refused 2 "usage: $script " "$ROOT/examples/$script"
    done
}
