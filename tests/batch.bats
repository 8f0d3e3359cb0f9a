#!/usr/bin/env bats
# Batches into a folder: the table, reruns, kills, full disks and shards.
load common

predict() {
    tdf-predict --model base --device cpu "$@"
}

# proteins LENGTH...: a record p1, p2 and so on of each length, all different.
proteins() {
    local count=0 length
    for length; do
        count=$((count + 1))
        fasta "p$count" "${UBIQUITIN:count % 17:length}"
    done
}

# column NAME [TABLE]: its fields, each followed by a comma.
column() {
    awk -F '\t' -v name="$1" 'NR == 1 { while ($++k != name); next } { printf "%s,", $k }' "${2:-models/summary.tsv}"
}

# redone COMMAND...: the files of ./models that it writes.
redone() {
    touch -d 2001-01-01 models/*
    "$@" >&2
    find models -maxdepth 1 \( -name '*.pdb' -o -name '*.cif' \) -newermt 2001-01-02 -printf '%f\n' | sort | xargs
}

@test "a batch carries on past bad records, and its table has a row for each" {
    fasta a MKVLAAGIW gap MK-VL short MKV "b|1 note" "$VILLIN" a MKVA >mixed.fa
    refused 1 "3 predicted, 0 already there, 3 failed; see models/summary.tsv" predict --outdir models mixed.fa gone.fa
    [ "$(head -1 models/summary.tsv | xargs)" = "id length mean_plddt seconds error file" ]
    [ "$(column id)" = "a,gap,short,b|1,a,," ]
    [ "$(column length)" = "9,,3,36,4,," ]
    [ "$(column file)" = "a.pdb,,,b_1.pdb,a_2.pdb,," ]
    [[ $(column error) == ",mixed.fa, record 2: line 4, column 3"*",the chain has 3 residues"*",,,cannot read gone.fa"* ]]
    awk -F '\t' -v plddt="$(sed -n 's/.*"mean_plddt": \(.*\),/\1/p' models/b_1.json)" \
        '$1 == "b|1" { right = $3 == plddt + 0 && $4 > 0 } END { exit !right }' models/summary.tsv
    cp models/summary.tsv first.tsv
    refused 1 "0 predicted, 3 already there, 3 failed" predict --outdir models mixed.fa gone.fa
    diff <(grep pdb$ first.tsv) <(grep pdb$ models/summary.tsv)
    tdf-encode --model base mixed.fa | tdf-diffuse | tdf-decode | tdf-scl >features.tdf || true
    refused 1 "3 predicted, 0 already there, 2 failed" tdf-fold --outdir piped features.tdf
    same_models models piped
    [ "$(column file piped/summary.tsv)" = "a.pdb,,,b_1.pdb,a_2.pdb," ]
}

@test "a rerun skips what is finished, and redoes what changed or is missing" {
    fasta a MKVLAAGIW b MKVLC >two.fa
    predict --outdir models two.fa
    [ "$(redone predict --outdir models --threads 3 --quiet --seed 1 - <two.fa)" = "" ]
    [ "$(redone predict --outdir models --overwrite two.fa)" = "a.pdb b.pdb" ]
    for other in "new MKVA a MKVLAAGIW b MKVLC:new.pdb" "a MKVLAAGIF b MKVLC:a.pdb"; do
        # shellcheck disable=SC2086 # the words are the records
        [ "$(fasta ${other%:*} | redone predict --outdir models)" = "${other#*:}" ]
    done
    [ "$(fasta "b note" MKVLC | redone predict --outdir models)" = b.pdb ]
    for option in --steps=2 --temperature=0.5 --precision=f32 --no-relax --range=1-4; do
        predict --outdir models two.fa
        [ "$(redone predict --outdir models "$option" two.fa)" = "a.pdb b.pdb" ]
    done
    predict --outdir models two.fa
    rm models/a.json
    truncate -s -81 models/b.pdb
    [ "$(redone predict --outdir models two.fa)" = "a.pdb b.pdb" ]
    echo '{"request": 1' >models/.tdfold/a
    [ "$(redone predict --outdir models two.fa)" = a.pdb ]
    [ "$(redone predict --outdir models --format cif two.fa)" = "a.cif b.cif" ]
    refused 2 "--overwrite needs an --outdir" predict --overwrite two.fa
}

@test "a rerun notices other weights under the same name, and other evidence" {
    fasta a "$VILLIN" b MKVLC >two.fa
    cp "$ROOT/models/base.safetensors" mine.safetensors
    tdf-predict --model mine.safetensors --outdir models two.fa
    tdf-inspect --set steps=2 "$ROOT/models/base.safetensors" -o mine.safetensors
    [ "$(redone tdf-predict --model mine.safetensors --outdir models two.fa)" = "a.pdb b.pdb" ]

    mkdir alignments templates
    evidence=(predict --outdir models --msa alignments --template templates two.fa)
    "${evidence[@]}"
    fasta a "$VILLIN" other "W${VILLIN:1}" >alignments/a.a3m
    [ "$(redone "${evidence[@]}")" = a.pdb ]
    touch alignments/a.a3m
    [ "$(redone "${evidence[@]}")" = "" ]
    fasta a "$VILLIN" other "Y${VILLIN:1}" >alignments/a.a3m
    [ "$(redone "${evidence[@]}")" = a.pdb ]
    mkdir own
    cat "$ROOT/models/contacts.safetensors" >own/contacts.safetensors
    [ "$(TDFOLD_MODELS=own redone "${evidence[@]}")" = "" ]
    tdf-inspect --set hints_for=other "$ROOT/models/contacts.safetensors" -o own/contacts.safetensors
    [ "$(TDFOLD_MODELS=own redone "${evidence[@]}")" = "a.pdb b.pdb" ]
    "${evidence[@]}"
    golden esm2-650m features | tdf-fold >templates/a.pdb
    [ "$(redone "${evidence[@]}")" = a.pdb ]
    [ "$(redone "${evidence[@]}" --report chosen.tsv)" = "a.pdb b.pdb" ]
    for _ in 1 2; do # a pipe's bytes cannot be known before they are used
        [ "$(fasta a "$VILLIN" | redone predict --outdir models --msa <(cat alignments/a.a3m))" = a.pdb ]
    done
}

@test "a rerun leaves no rank of the old run, and replaces lost images" {
    fasta a MKVLAAGIW a.rank2 MKVLC >two.fa
    predict --outdir models --decoys 3 two.fa
    grep -q '"id": "a"' models/a.rank2.json
    grep -q '"id": "a.rank2"' models/a.rank2_2.json
    fasta a MKVLAAGIW >a.fa
    predict --outdir models --decoys 2 --png maps a.fa
    [ "$(echo models/a.rank?.*)" = "models/a.rank2.json models/a.rank2.pdb" ]
    [ "$(redone predict --outdir models --decoys 2 --png maps a.fa)" = "" ]
    rm -r maps
    predict --outdir models --decoys 2 --png maps a.fa
    [ -s maps/a.dist.png ]
}

@test "tdf-fold skips finished work too, and ranks the samples that come as a record each" {
    proteins 9 5 | predict --until scl -o features.tdf
    tdf-fold --outdir models features.tdf
    [ "$(redone tdf-fold --outdir models features.tdf)" = "" ]
    proteins 9 5 | predict --samples 2 --steps 2 --until scl -o samples.tdf
    [ "$(redone tdf-fold --outdir models samples.tdf)" = "p1.pdb p1.rank2.pdb p2.pdb p2.rank2.pdb" ]
    [ "$(column id)" = "p1,p2," ]
    [ "$(redone tdf-fold --outdir models features.tdf)" = "p1.pdb p2.pdb" ]
}

# killed_at CALL N COMMAND...: it gets SIGKILL on entering that system call for the Nth time.
killed_at() {
    run -137 strace -o /dev/null -e "inject=$1:signal=KILL:when=$2" -e "trace=$1" "${@:3}"
}

@test "killed at any write, a run leaves whole files only, and the rerun ends as if it had not been" {
    needs_program strace
    strace -o /dev/null true || skip "may not trace"
    proteins 5 6 >two.fa
    options=(--model base --device cpu --threads 1 two.fa)
    tdf-predict "${options[@]}" --outdir old --steps 1
    tdf-predict "${options[@]}" --outdir new
    for wrapper in env "$BUILD/tests/like-nfs"; do
        for point in write:2 fdatasync:{1..5} '/^rename':{1,2,4} '/^unlink':{1,2}; do
            rm -rf models
            cp -r old models
            killed_at "${point%:*}" "${point#*:}" "$wrapper" tdf-predict "${options[@]}" --outdir models
            for file in models/*.{pdb,json}; do
                cmp -s "$file" "old/${file#*/}" || cmp "$file" "new/${file#*/}"
            done
            [[ $wrapper != env || $point == */*rename* || -z $(find models -name '*.part') ]]
            cp -r models back
            "$wrapper" tdf-predict "${options[@]}" --outdir models 2>err
            same_models models new
            [ -z "$(find models -name '*.part')" ]
            [[ $point != fdatasync:[34] ]] || grep "1 predicted, 1 already there" err
            tdf-predict "${options[@]}" --outdir back --steps 1
            same_models -x '*.part' back old
            rm -r back
        done
    done
}

@test "an image, an npz file or a stream that is cut off by a kill or a quota leaves nothing" {
    proteins 50 | predict --until diffuse -o latent.tdf
    mkdir empty
    for option in --png=empty --npz=empty --output=empty/a.tdf; do
        for signal in default:153 ignore:1; do
            run "-${signal#*:}" env "--${signal%:*}-signal=XFSZ" prlimit --fsize=200 --core=0 tdf-decode -o /dev/null $option latent.tdf
            [ -z "$(ls -A empty)" ]
        done
        [[ $output == *"cannot write empty/"* ]]
    done
}

@test "a full disk stops the run with whole files only, and the rerun does the rest" {
    needs_mounts
    proteins 30 30 30 30 30 30 30 30 >all.fa
    predict --outdir whole all.fa
    mkdir disk
    for wrapper in env "$BUILD/tests/like-nfs"; do
        # shellcheck disable=SC2016 # for the inner shell
        refused 1 "No space left on device" unshare -rm sh -c 'mount -t tmpfs -o size=120k none disk
            "$0" tdf-predict --model base --outdir disk/models all.fa; status=$?; cp -r disk/models .; exit $status' "$wrapper"
        for file in models/*; do
            cmp "$file" "whole/${file#*/}"
        done
        [ -z "$(find models -name '*.part')" ]
        predict --outdir models all.fa 2>&1 | grep -E "[1-7] predicted, [1-7] already there"
        same_models models whole
        rm -r models
    done
}

@test "records that run side by side give the bytes and the order of one at a time" {
    { proteins 40 4 25 5 5 && fasta bad MKV && proteins 6 50 4; } >all.fa
    for options in "--png=maps" "--samples=2 --steps=2 --decoys=2" "--until=diffuse"; do
        for threads in 1 2 7; do
            # shellcheck disable=SC2086 # several words
            refused 1 "bad: the chain has 3" predict --threads $threads $options all.fa
            mv out "out$threads"
        done
        cmp out1 out2
        cmp out1 out7
    done
}

@test "emulated: relaxing beside a GPU changes neither order nor bytes" {
    emulate
    proteins 9 4 6 | predict --samples 2 --steps 2 --until scl -o features.tdf
    tdf-fold --device cuda --decoys 2 --threads 1 features.tdf >one.pdb
    [ "$(awk '$3 == "rank:" { print $4 }' one.pdb | xargs)" = "1 2 3 4 1 2 3 4 1 2 3 4" ]
    tdf-fold --device cuda --decoys 2 --threads 8 features.tdf | cmp - one.pdb
}

@test "shards that share a folder give one process's files, with ids that clash across them" {
    { proteins 30 5 9 22 && fasta bad MK-VL && proteins 7 28 6; } >all.fa
    refused 1 "7 predicted" predict --outdir whole --png whole all.fa
    for input in all.fa -; do
        rm -rf models
        for shard in 1 2 3; do
            predict --outdir models --png models --shard $shard/3 $input <all.fa 2>"err$shard" &
        done
        wait
        same_models models whole
        [ "$(cat err? | grep -c 'alignment gap')" = 1 ]
        diff <(tail -qn +2 models/summary-?-of-3.tsv | cut -f 1-3,6 | sort) <(tail -n +2 whole/summary.tsv | cut -f 1-3,6 | sort)
    done
    refused 1 "0 predicted, 7 already there, 1 failed" predict --outdir models --png models all.fa
    [ "$(column file)" = "$(column file whole/summary.tsv)" ]
}

@test "shards are of like cost, keep a sequence's samples together, and write whole streams" {
    proteins 4 4 4 4 4 4 59 >all.fa
    [ "$(predict --until encode --shard 1/2 all.fa | metadata id)" = p7 ]
    [ "$(predict --until encode --shard 2/2 all.fa | metadata last)" = "false false false false false true" ]
    proteins 5 5 5 | predict --samples 2 --steps 2 --until scl -o samples.tdf
    [ "$(tdf-fold --format stream --shard 1/2 samples.tdf | metadata id)" = "p1 p1 p3 p3" ]
    refused 0 "shard 9/9 has no sequence" predict --outdir models --shard 9/9 all.fa
    refused 1 "cannot read gone.fa" predict --outdir models --shard 9/9 gone.fa
    for part in 0/4 5/4 3 1-4; do
        refused 2 "--shard takes a part such as 3/8, counted from 1" predict --shard $part all.fa
    done
}

@test "a terminal shows how many are done and the time left" {
    needs_program script
    for _ in {1..2000}; do fasta a "$VILLIN"; done | awk '/^>/ { $0 = $0 NR } 1' >many.fa
    script -qfc 'echo $$ >pid; exec tdf-predict --model base --threads 1 --outdir models many.fa' screen </dev/null >/dev/null &
    eventually grep -qE '[0-9]+/2000, [0-9]+:[0-9]{2}:[0-9]{2} left; a[0-9]+: ' screen || failed=1
    kill "$(cat pid)"
    wait
    [ -z "${failed-}" ]
}
