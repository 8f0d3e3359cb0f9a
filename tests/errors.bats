#!/usr/bin/env bats
# Bad input: each kind gets its cause named and a failing status, and nothing else is lost.
load common

two_embeddings() {
    fasta a MKVLAAGIW b "$VILLIN" | tdf-encode --model base >two.tdf
    FIRST_BYTES=$(tdf-inspect --id a --set last=false two.tdf | wc -c)
}

@test "a stream that is cut anywhere is noticed, and the whole records before the cut are finished" {
    two_embeddings
    for size in 4 100 2000 $((FIRST_BYTES - 1)) "$FIRST_BYTES" $((FIRST_BYTES + 5)) $(($(wc -c <two.tdf) - 1)); do
        head -c "$size" two.tdf >cut.tdf
        refused 1 "cut" tdf-predict cut.tdf
        [ "$(grep -c '^END' out)" = $((size >= FIRST_BYTES)) ]
    done
    refused 1 "stdin is empty" tdf-diffuse </dev/null
}

@test "a missing record is noticed, and whole streams join with cat" {
    two_embeddings
    tail -c +$((FIRST_BYTES + 1)) two.tdf >second.tdf
    refused 1 "records are missing" tdf-diffuse second.tdf
    cat <(head -c "$FIRST_BYTES" two.tdf) two.tdf >spliced.tdf
    refused 1 "records are missing" tdf-diffuse spliced.tdf
    cat two.tdf two.tdf | gzip | tdf-diffuse --steps 1 - two.tdf >six.tdf
    [ "$(metadata index six.tdf)" = "0 1 2 3 4 5" ]
    [ "$(metadata last six.tdf)" = "false false false false false true" ]
}

@test "the wrong kind of record names the tools that are missing" {
    two_embeddings
    fasta a MKVL >a.fa
    refused 1 "the pipe needs tdf-diffuse before it" tdf-decode two.tdf
    refused 1 "the pipe needs tdf-diffuse | tdf-decode | tdf-scl before it" tdf-fold two.tdf
    refused 1 "not 'embedding', which are for tdf-diffuse" tdf-encode two.tdf
    refused 1 "FASTA goes through tdf-encode | tdf-diffuse first" tdf-decode a.fa
    refused 1 "no 'kind'" tdf-diffuse "$GOLDEN/base.safetensors"
    refused 1 "not 'weights'" tdf-diffuse "$ROOT/models/base.safetensors"
}

@test "an error travels to the last tool, and the other records finish" {
    set +o pipefail
    fasta a MKVLAAGIW bad MK-VL c MKVLAAGIW >mixed.fa
    status=0
    tdf-encode --model base mixed.fa | tdf-diffuse | tdf-decode | tdf-scl | tdf-fold --outdir models 2>err || status=$?
    [ $status = 1 ]
    grep -F "tdf-encode: bad: mixed.fa, record 2: line 4, column 3: '-' is an alignment gap" err
    [ "$(echo models/*.pdb)" = "models/a.pdb models/c.pdb" ]
}

@test "a bad sequence gets its place and its cause" {
    while IFS='|' read -r sequence cause; do
        fasta a "$sequence" >a.fa
        refused 1 "$cause" tdf-predict --model base a.fa
        [ ! -s out ]
    done <<END
MKV*LAA|line 2, column 4: '*' (a stop) inside
MKV?LAA|line 2, column 4: '?' is not an amino acid
MKV1LAA|line 2, column 4: a digit
MKVL:MKVL|complexes are not supported
ATGGCGTACGTTAGC|DNA or RNA
|has no sequence
MKV|3 residues, and TDFold takes 4 to 4096
$(printf 'MKVLA%.0s' {1..820})|4100 residues, and TDFold takes 4 to 4096
END
    refused 1 "cannot read gone.fa" tdf-predict --model base gone.fa
    printf '>a\nMKVL\n' | iconv -t UTF-16 >wide.fa
    refused 1 "UTF-16" tdf-predict --model base wide.fa
}

@test "FASTA as people save it gives the clean file's result" {
    fasta "a note" MKVLAAGIWDELCK | tdf-encode --model base >clean.tdf
    for text in '>a note\r\nmkvlaag\r\niwdelck\r\n' '\xef\xbb\xbf>a note\nMKVLAAGIWDELCK' '>a note\rMKVLAAGIWDELCK*\r' \
        '\n; comment\n> a\tnote \n\n  1 mkvlaagiwd\n 11 elck 14\n\n' '>a note\nMKVLA\xc2\xa0AGIWBZJUO\n'; do
        printf '%b' "$text" | tdf-encode --model base | cmp - clean.tdf
        printf '%b' "$text" | gzip | tdf-encode --model base | cmp - clean.tdf
    done
    echo MKVLAAGIWDELCK >bare.txt
    tdf-encode --model base bare.txt | tee bare.tdf | tdf-inspect --compare clean.tdf
    [ "$(metadata id bare.tdf)" = bare ]
}

@test "ids make safe file names, none is used twice, and the header survives" {
    long=$(printf 'x%.0s' {1..500})
    fasta "sp|P1|A/B protéine %s" MKVL sp_P1_A_B MKVA ../up MKVG SP_p1_a_b MKVW "$long" MKVY -rf MKVF |
        tdf-predict --model base --outdir models --png maps 2>err
    for name in sp_P1_A_B sp_P1_A_B_2 SP_p1_a_b_3 _._up "${long:0:120}" _rf; do
        [ -s "models/$name.pdb" ]
        [ -s "maps/$name.dist.png" ]
    done
    [ "$(find . -name '*.pdb' | wc -l)" = 6 ]
    grep -F "so this one is sp_P1_A_B_2" err
    grep -F "TITLE     sp|P1|A/B prot%C3%A9ine %" models/sp_P1_A_B.pdb
    grep -F '"protéine %s"' models/sp_P1_A_B.json
}

@test "a record that other weights made is refused, but any model folds any geometry" {
    two_embeddings
    refused 1 "made with other weights" tdf-diffuse --model esm2-650m two.tdf
    tdf-diffuse two.tdf >latent.tdf
    refused 1 "made with other weights" tdf-decode --model esm2-650m latent.tdf
    tdf-decode latent.tdf | tdf-scl --model esm2-650m | tdf-inspect --set folder_digest=0123 >features.tdf
    refused 1 "made with other weights" tdf-fold features.tdf
}

@test "tensors that do not fit their record are refused" {
    golden base latent | tdf-inspect --set sequence=MKVL >short.tdf
    refused 1 "'latent' is F32 [37, 37, 64], which does not fit 4 residues" tdf-decode short.tdf
    golden base latent | tdf-inspect --tensor pair --rename pair=latent >narrow.tdf
    refused 1 "do not fit" tdf-decode narrow.tdf
    golden base latent | tdf-inspect --tensor pair --select >none.tdf
    refused 1 "no tensor 'latent'" tdf-decode none.tdf
    golden base geometry | tdf-inspect --rename dist=sharpness --rename sharpness=dist >swapped.tdf
    refused 1 "its last bin is 36" tdf-scl swapped.tdf
    golden base latent | tdf-inspect --tensor latent --select | head -c -4 >nan.tdf
    printf '\xff\xff\xff\x7f' >>nan.tdf
    refused 1 "not finite" tdf-decode nan.tdf
}

@test "a chain that needs too much memory is refused with its need, and the next is folded" {
    [[ $BUILD != *sanitized* ]] || skip "ASan cannot run under a limit on memory"
    "$ROOT/tests/speed/chains" 3000 20 >two.fa
    refused 1 "length3000: it needs" bash -c 'ulimit -v 1500000; tdf-predict --model base --device cpu --threads 2 two.fa'
    grep -E 'needs [0-9]+\.[0-9]+ GB' err
    grep -q "id: length20" out
}

@test "a control group's memory counts, in both versions, and the refusal comes before the work" {
    needs_mounts
    "$ROOT/tests/speed/chains" 4096 20 >two.fa
    groups=("memory.max=2000000000 memory.stat=anon 900000000\nfile 900000000\nshmem 100000000")
    ! grep -qE '[:,]memory[:,]' /proc/self/cgroup ||
        groups+=("memory/memory.limit_in_bytes=2000000000 memory/memory.stat=rss 1\ntotal_rss 1000000000")
    for group in "${groups[@]}"; do
        refused 1 "of memory, and 0.89 GB are free" \
            in_group "${group%% *}" "${group#* }" -- timeout 30 tdf-predict --model base --device cpu two.fa
        grep -E 'length4096: it needs [0-9]+\.[0-9]+ GB' err
        grep -q "id: length20" out
    done
    refused 1 "length4096: it needs" with_group_limit 200 tdf-encode --model base --device cpu two.fa
    "$ROOT/tests/speed/chains" 600 | tdf-encode --model base -o long.tdf
    refused 1 "length600: it needs" with_group_limit 200 tdf-diffuse --device cpu long.tdf
    refused 1 "no memory for a record of" with_group_limit 100 tdf-inspect long.tdf
}

@test "a control group's share of the cores sets the threads" {
    needs_mounts
    needs_program strace
    fasta a "$VILLIN" >a.fa
    threads() {
        OMP_NUM_THREADS=6 ASAN_OPTIONS=detect_leaks=0 in_group "$@" -- \
            strace -fo calls -e trace=exit_group tdf-encode --model base --device cpu a.fa -o a.tdf
        grep -c exited calls
    }
    [ "$(threads cpu.max="max 100000") $(threads cpu.max="250000 100000")" = "6 3" ]
    ! grep -qE '[:,]cpu[:,]' /proc/self/cgroup || [ "$(threads cpu/cpu.cfs_quota_us=200 cpu/cpu.cfs_period_us=100)" = 2 ]
}

@test "a failed write is reported, and a failed run leaves an older file alone" {
    fasta a MKVLAAGIW >a.fa
    refused 1 "No space left on device" tdf-predict --model base a.fa -o /dev/full
    refused 1 "No space left on device" tdf-encode --model base a.fa -o /dev/full
    refused 1 "cannot write gone/a.pdb" tdf-predict --model base a.fa -o gone/a.pdb
    echo precious >a.pdb
    refused 1 "cannot read" tdf-predict --model base gone.fa -o a.pdb
    [ "$(cat a.pdb)" = precious ]
    [ -z "$(find . -name '*.part')" ]
}

@test "wrong usage exits with 2" {
    refused 2 "--steps takes a whole number from 1" tdf-diffuse --steps 0
    refused 2 "--sampler takes ddim|dpm|unipc" tdf-diffuse --sampler euler
    refused 2 "--device takes" tdf-diffuse --device gpu
    refused 2 "needs a value" tdf-encode --model
    refused 2 "--range takes" tdf-encode --range 9-3
    refused 2 "all samples would be the same" tdf-diffuse --samples 2 --temperature 0
    refused 2 "--outdir" tdf-predict --outdir models --until scl
}

@test "no binary goes to a terminal" {
    needs_program script
    fasta a MKVL >a.fa
    run -1 script -qec "tdf-encode --model base a.fa" /dev/null </dev/null
    [[ $output == *"binary stream"* ]]
    [ ${#output} -lt 200 ]
}
