#!/usr/bin/env bats
# The limits of docs/limits.md. Each refusal comes within a cap on memory and on CPU time.
load common

# capped MESSAGE COMMAND...: refused within 5 seconds and 512 MB. ASan needs more of both.
capped() {
    local caps=(--cpu=5 --as=$((${MEGABYTES:-512} << 20)))
    [[ $BUILD != *sanitized* ]] || caps=(--cpu=60)
    OMP_NUM_THREADS=1 refused 1 "$1" timeout 300 prlimit "${caps[@]}" "${@:2}"
}

# repeat COUNT TEXT: with no line ends but its own.
repeat() {
    TEXT=$2 perl -e '$text = $ENV{TEXT} =~ s/\\n/\n/gr; print $text for 1 .. $ARGV[0]' "$1"
}

# endless TEXT
endless() {
    yes "$1" | tr -d '\n'
}

# record HEADER [LENGTH]: the start of a record.
record() {
    printf %s "$1" | perl -0777 -ne 'BEGIN { $length = shift } print pack("Q<", $length || length), $_' "${2:-0}"
}

# tensor SHAPE BYTES
tensor() {
    record "{\"a\":{\"dtype\":\"U8\",\"shape\":[$1],\"data_offsets\":[0,$2]}}"
}

cif_start() {
    printf 'data_x\nloop_\n'
    printf '_atom_site.%s\n' label_atom_id label_comp_id label_asym_id label_seq_id Cartn_{x,y,z}
}

@test "no size in a record's header is trusted, in a stream or in weights" {
    fasta a MKVL >a.fa
    bad() {
        cat >bad.safetensors
        capped "$1" tdf-diffuse --device cpu bad.safetensors
        capped "${2:-$1}" tdf-encode --device cpu --model bad.safetensors a.fa
    }
    record '{}' $((16 << 20)) | bad "ends in the middle" "cut short, inside its header"
    record '{}' $((1 << 62)) | bad "is not a stream" "not a safetensors file"
    tensor 1000000,1000000 1000000000000 | bad "no memory for a record of 1000.00 GB" "cut short"
    tensor 100000000 100000000 | bad "ends in the middle" "cut short"
    tensor 2,1048576,1048576 $((1 << 41)) | bad "description of 'a' is damaged"
    tensor 1,1,1,1,1,1,1,1,1 1 | bad "shape of 'a' is damaged"
    tensor 65536,65536,65536,65536 0 | bad "does not fit its data"
    tensor 4294967297 1 | bad "shape of 'a' is damaged"
    tensor -1,-1 1 | bad "shape of 'a' is damaged"
    record "{\"a\":$(repeat 100000 '[')" | bad "the header is damaged"
    record "{\"a\":[$(repeat 5000000 '{},')" | bad "the header is damaged"
}

@test "a path in a record loads nothing but data" {
    fasta a MKVL | tdf-encode --model base >a.tdf
    printf '#!/bin/sh\ntouch ran\n' >script.safetensors
    chmod +x script.safetensors
    printf '\x80\x02cos\nsystem\n(S"touch ran"\ntR.' >pickle.safetensors
    mkfifo pipe.safetensors
    mkdir -p folder/{scheduler,tokenizer,text_encoder,unet,vae}
    mkfifo folder/{unet/config,vae/config,text_encoder/config,scheduler/scheduler_config}.json
    # shellcheck disable=SC2016 # it must stay text
    for path in ./{script,pickle,pipe}.safetensors ./folder /dev/zero "$BUILD/bin/tdf-fold" './$(touch ran);touch ran'; do
        for key in model lora; do
            tdf-inspect --set "$key=$path" a.tdf >named.tdf
            capped "${path#.}" tdf-diffuse --device cpu named.tdf
        done
    done
    [ ! -e ran ]
}

@test "FASTA takes the same memory whatever its size" {
    { echo '>long' && repeat 3000 "$(repeat 1000 MKVLAGHTEW)"; } | gzip -1 >long.fa.gz
    MEGABYTES=32 capped "30000000 residues, and TDFold takes 4 to 4096" tdf-inspect long.fa.gz
    { printf '>a ' && repeat 3000 "$(repeat 1000 'long title')" && printf '\nMKV-\n'; } | gzip -1 >title.fa.gz
    MEGABYTES=32 capped "line 2, column 4" tdf-inspect title.fa.gz
}

@test "a line without an end is refused by every reader of lines" {
    fasta a MKVL >a.fa
    fasta a MKVL | tdf-predict --model base --steps 1 | tdf-chains --min-length 4 -o library.tdf
    for command in tdf-geom tdf-chains tdf-msa 'tdf-thread a.fa --library library.tdf --hhr'; do
        # shellcheck disable=SC2086
        capped "a line of more than 4194304 bytes" $command <(endless '>MKVLAGHTEW')
    done
}

@test "an alignment's rows and columns are bounded" {
    capped "the query has 4100 residues" tdf-msa <(fasta q "$(repeat 410 MKVLAGHTEW)")
    capped "the row is longer than 4194304 columns" tdf-msa <(echo '>q' && yes MKVLAGHTEW)
    capped "the query has 4100 residues" tdf-msa <(echo '# STOCKHOLM 1.0' && yes $'q MKVLAGHTEW\n')
    row=$(repeat 400 MKVLAGHTEW)
    [[ $BUILD == *sanitized* ]] || MEGABYTES=200 capped "no memory for" tdf-msa <(yes ">q"$'\n'"$row")
}

@test "a short row costs no more for a wide query, nor a name for being long" {
    capped "line 100003: the row has 3 columns" tdf-msa \
        <(fasta q "MKVL$(repeat 4000000 .)" && repeat 50000 '>b\nMKVL\n' && fasta c MKV)
    MEGABYTES=128 capped "does not end with '//'" tdf-msa \
        <(echo '# STOCKHOLM 1.0' && repeat 2000 "$(repeat 100000 n) MKVL\n")
}

@test "a structure's residues, chains, columns and coordinates are bounded" {
    capped "more than 1000000 residues" tdf-geom <(cif_start && yes $'CA ALA A 1 0 0 0\nCA ALA A 2 0 0 0')
    capped "or 100000 chains" tdf-geom <(cif_start && seq -f 'CA ALA %.0f 1 0 0 0' 200000)
    capped "more than 128 columns" tdf-geom <(cif_start && yes _atom_site.more)
    capped "line 10: the atom has a coordinate beyond 100000" tdf-chains <(cif_start && echo 'CA ALA A 1 0 9e8 0')
    { cif_start && seq 5000 | awk '{ print "N ALA A", $1, "0 0 0\nCA ALA A", $1, "1 0 0\nC ALA A", $1, "1 1 0" }'; } >long.cif
    fasta a MKVL >a.fa
    capped "5000 residues" tdf-geom long.cif
    capped "5000 residues" tdf-score long.cif long.cif
    capped "5000 residues" tdf-thread --template long.cif a.fa
    capped "has more than 4096 residues" tdf-chains long.cif
}

@test "a chain that is too long does not hide the next" {
    fasta a "$VILLIN" >a.fa
    tdf-predict --model base --steps 1 a.fa >a.pdb
    awk 'BEGIN { for (n = 1; n <= 5000; n++) printf "ATOM      1  CA  ALA Z%4d       0.000   0.000   0.000\n", n }' >both.pdb
    grep ^ATOM a.pdb >>both.pdb
    [ "$(tdf-score a.pdb both.pdb | cut -f 2 | tail -1)" = 1.0000 ]
    [ "$(tdf-geom -q both.pdb --sequence a.fa | metadata source_chain)" = A ]
    [ "$(tdf-thread -q --template both.pdb a.fa | metadata templates)" = both_A ]
}

@test "short lines and long ids take time by their size" {
    capped "has no atoms" tdf-geom <(repeat 10000 "$(repeat 1000 $'\r')")
    capped "it has no END" tdf-geom <(printf 'REMARK  99 %s\n' 'program: TDFold' 'id: a' && repeat 2000000 'REMARK  99  a\n')
}

@test "a report's hits, rows and size are bounded" {
    fasta a MKVL >a.fa
    fasta a MKVL | tdf-predict --model base --steps 1 | tdf-chains --min-length 4 -o library.tdf
    bad() {
        capped "$1" tdf-thread --library library.tdf a.fa --hhr <(printf 'Match_columns 4\n%b' "$2" && yes "$3")
    }
    hit() {
        printf '>a\nQ q 1 %s 4 (4)\nT a 1 %s 4 (4)' "$1" "$1"
    }
    bad "more than 100000 hits" '' "$(hit MKVL)"
    bad "line 65539: this is not a row" '>a\n' 'Q q 1 M 4 (4)'
    bad "is longer than 134217728 bytes" '' "$(hit "$(repeat 6000 MKVLAGHTEW)")"
}

@test "no size in an array's or an image's header is trusted" {
    needs_python zlib zipfile
    oracle oversized
    capped "it has 1000000 residues" tdf-geom wide.npz
    capped "its shape is not" tdf-geom deep.npz
    capped "cut short" tdf-geom hollow.npz
    capped "not a NumPy array" tdf-geom header.npz
    capped "at most 4096 pixels a side" tdf-geom wide.dist.png
    capped "not a whole PNG" tdf-geom hollow.dist.png
    capped "it holds no sequence" tdf-geom texts.dist.png
    needs_program /usr/bin/time
    capped claim /usr/bin/time -qf %M -o kilobytes tdf-geom claim.dist.png
    [ "$(cat kilobytes)" -lt 100000 ]
}

@test "each reader accepts the fuzzer's seeds, and survives mutations of them" {
    "$ROOT/tests/fuzz/seeds" seeds
    for folder in seeds/*; do
        OMP_NUM_THREADS=1 "$BUILD/tests/replay" "${folder#*/}" 300 "$folder"/* | tee -a accepted
    done
    [ "$(grep -c '^[1-9]' accepted)" = "$(find seeds -type f | wc -l)" ]
}
