#!/usr/bin/env bats
# What users of structure predictors trip over, through every tool that it concerns: ids, repeating a run, viewers
# and clusters with no network.
load common

LONG=$(printf 'é%.0s' {1..250})
IDS=('sp|P1|A/B' sp_P1_A_B ../up SP_p1_a_b "$LONG" "${LONG}x" -rf)
NAMES=(sp_P1_A_B sp_P1_A_B_2 _._up SP_p1_a_b_3 "${LONG:0:$(printf %s "$LONG" | head -c 120 | wc -m)}")
NAMES+=("${NAMES[4]}_2" _rf)

# holds FOLDER ENDING: it has a file of that ending for each of the names, and no other.
holds() {
    diff <(find "$1" -name "*$2" | sort) <(for name in "${NAMES[@]}"; do echo "$1/$name$2"; done | sort)
}

@test "every tool that names files gives awkward and repeated ids the same safe names, and keeps the ids" {
    mkdir inside
    cd inside
    golden esm2-650m features | tdf-fold >villin.pdb
    for id in "${IDS[@]}"; do fasta "$id a note" "$VILLIN"; done >all.fa
    tdf-encode --model base all.fa | tdf-diffuse --steps 1 | tdf-decode --png decoded --npz decoded | tee geometry.tdf |
        tdf-scl | tdf-fold --outdir folded --format cif 2>err
    [ "$(grep -c "an earlier record has that file name" err)" = 3 ]
    holds decoded .dist.png
    holds decoded .npz
    holds folded .cif
    holds folded .json
    tdf-thread --template villin.pdb --alignments threaded geometry.tdf -o threaded.tdf
    holds threaded .templates.a3m
    for shard in 2 1; do
        tdf-predict --model base --steps 1 --template villin.pdb --alignments all --outdir all --shard $shard/2 all.fa
    done
    holds all .templates.a3m
    holds all .pdb
    tdf-predict geometry.tdf | tee models.pdb | tdf-geom --png measured -o measured.tdf
    holds measured .dist.png
    for stream in geometry threaded measured; do
        [ "$(metadata id $stream.tdf)" = "${IDS[*]}" ]
    done
    [ "$(tdf-score models.pdb villin.pdb | tail -n +2 | cut -f 1 | xargs)" = "${IDS[*]}" ]
    [ "$(tdf-chains models.pdb | metadata kind | wc -w)" = ${#IDS[@]} ]
    [ "$(echo ../*)" = ../inside ]
}

every_tool() {
    mkdir "$1"
    cd "$1" || return
    fasta a "$VILLIN" other "W${VILLIN:1}" third "${VILLIN:0:30}AAAAAA" | tdf-msa >msa.tdf
    golden esm2-650m features | tdf-fold --format cif | tee villin.cif | tdf-chains >library.tdf
    tdf-encode --model base msa.tdf | tee embedding.tdf | tdf-diffuse --temperature 1 --steps 2 --seed 7 | tee latent.tdf |
        tdf-decode --png . --npz . | tee geometry.tdf | tdf-scl | tee features.tdf | tdf-fold --decoys 2 --outdir .
    tdf-thread --library library.tdf --report report.tsv --alignments . geometry.tdf | tee threaded.tdf | tdf-predict >second.pdb
    tdf-geom a.pdb | tee native.tdf | tdf-inspect --dump >dump.txt
    tdf-score a.pdb villin.cif >scores.tsv
    tdf-plot geometry.tdf -o maps.pdf
}

@test "every tool writes the same bytes in another place, hour, language and number of threads" {
    (OMP_NUM_THREADS=1 TZ=UTC LC_ALL=C every_tool first)
    sleep 1
    (OMP_NUM_THREADS=3 TZ=Asia/Tokyo LC_ALL=C.UTF-8 every_tool second)
    same_models first second
    for fact in model:base seed:7 steps:2 temperature:1 sampler:ddim decoys:2 precision:mixed relaxed:yes; do
        grep -E "^REMARK  99 +${fact%:*}: ${fact#*:} *\$" first/a.pdb
        grep -E "\"${fact%:*}\": \"?${fact#*:}\"?," first/a.json
    done
}

@test "a model has what viewers look for, and its pLDDT is defined and for each residue" {
    fasta a "${VILLIN}X" b MKVL | tdf-predict --model base --outdir models
    fasta c MKVLG | tdf-predict --model base --no-relax --outdir models
    for model in models/*.pdb; do
        [ "$(cut -c 1-6 "$model" | uniq | xargs)" = "HEADER TITLE EXPDTA REMARK SEQRES CRYST1 ATOM TER END" ]
        grep -E '^CRYST1( +1\.000){3}( +90\.00){3} P 1 +1' "$model"
        grep -E '^REMARK.*B-factors hold pLDDT' "$model"
        [ -z "$(tail -c 1 "$model")" ]
        awk '/^ATOM/ { b = substr($0, 61, 6) + 0; bad += b < 1 || b > 100 || $6 in own && own[$6] != b; own[$6] = b
            bad += substr($0, 78, 1) != substr($3, 1, 1) } END { exit bad > 0 }' "$model"
    done
    grep "OXT LEU A   4" models/b.pdb
}

@test "no tool but tdf-fetch opens a socket, whether the language model is there or not" {
    needs_program strace
    strace -o /dev/null true || skip "may not trace"
    offline() {
        ASAN_OPTIONS=detect_leaks=0 strace -Afqqo "$BATS_TEST_TMPDIR/calls" -e trace=%network -e signal=none "$@"
    }
    random_model esm
    fasta a MKVLAAGIW >a.fa
    refused 1 "Run: tdf-fetch" offline tdf-predict --device cpu --model esm.safetensors a.fa
    offline tdf-fetch --from esm --cache shared esm.safetensors
    offline tdf-predict --device cpu --model esm.safetensors --cache shared a.fa >option.pdb
    TDFOLD_CACHE=shared TDFOLD_MODELS=. offline tdf-predict --device cpu --model esm a.fa >variable.pdb
    diff <(grep ^ATOM option.pdb) <(grep ^ATOM variable.pdb)
    export -f every_tool golden fasta
    export VILLIN GOLDEN
    CUDA_VISIBLE_DEVICES='' offline bash -e -o pipefail -c 'every_tool all'
    [ "$(grep -c AF_INET calls)" = 0 ]
}
