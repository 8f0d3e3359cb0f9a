#!/usr/bin/env bats
# tdf-chains, tdf-thread, and tdf-predict with templates.
load structures

# Villin's fold under a sequence that no search would match to it, beside ubiquitin's.
STRANGER=ITEKQLRELYNVSEEEYKKWDERVRLRMAEQHNAYX

library() {
    samples
    mkdir -p folder/below
    tdf-geom villin.pdb | tdf-scl --sequence <(fasta stranger "${STRANGER}G") | tdf-fold >folder/below/stranger.pdb
    cp ubiquitin.pdb folder
    tdf-chains folder -o library.tdf
}

# hhr QUERY NAME PROBABILITY FIRST QUERY_ROW TEMPLATE_ROW
hhr() {
    printf 'Query q\nMatch_columns %d\n\nNo 1\n>%s text\nProbab=%s  E-value=1e-9\n\n' "${#1}" "$2" "$3"
    printf '%s %s %d %s 0 (0)\n' Q q "$4" "$5" Q Consensus "$4" "${5//?/\~}" T "$2" 7 "$6"
}

@test "a chain record holds the atoms that gemmi reads" {
    needs_python gemmi safetensors
    shared_files
    for name in 1aki.pdb 1aki.cif 1l2y.pdb; do
        tdf-chains files/structures/$name -o chain.tdf
        oracle templates chain files/structures/$name chain.tdf
    done
    tdf-chains files/structures | tdf-inspect | field id | grep -w 1aki_A | grep -w 1igy_D | grep -w 1lzh_B
}

@test "tdf-chains walks folders, selects chains, and accounts for bad files" {
    library
    [ "$(tdf-inspect library.tdf | field id)" = "stranger_A ubiquitin_A" ]
    [ "$(tdf-chains --unique folder ubiquitin.pdb - <villin.pdb | tdf-inspect | field length)" = "37 76 37" ]
    [ "$(tdf-chains --min-length 38 folder | tdf-inspect | field id)" = ubiquitin_A ]
    refused 1 "found no protein chain B" tdf-chains --chain B folder
    echo text >folder/broken.pdb
    refused 1 broken.pdb tdf-chains folder -o partial.tdf
    refused 1 "partial.tdf is incomplete" tdf-thread --library partial.tdf villin.fa
    tdf-chains --skip-bad folder | cmp - library.tdf
}

@test "a library that is cut, mislabelled or of another kind is refused" {
    library
    head -c -10 library.tdf >cut.tdf
    refused 1 "cut or damaged" tdf-thread --library cut.tdf villin.fa
    refused 1 "tdf-chains makes chain records" tdf-thread --library villin.pdb villin.fa
    refused 1 "not the 'chain' records" tdf-thread --library generated.tdf villin.fa
    refused 1 "needs 'present'" tdf-thread --library <(tdf-inspect --set sequence=MKVL library.tdf) villin.fa
    refused 1 "atoms that its kind lacks" \
        tdf-thread --library <(tdf-inspect --id ubiquitin_A --set "sequence=${UBIQUITIN//?/G}" library.tdf) villin.fa
    refused 2 "give a --library or a --template" tdf-thread villin.fa
    refused 2 "--hhr needs a --library" tdf-predict --hhr a.hhr villin.fa
}

@test "a template's tensors, report and alignment agree with the structure" {
    needs_python gemmi safetensors
    samples
    fasta 'a|b' "GSHM${UBIQUITIN:0:20}${UBIQUITIN:23:25}WWPP${UBIQUITIN:48:10}AAA${UBIQUITIN:61}" >query.fa
    tdf-thread --template ubiquitin.pdb:A --report report.tsv --alignments aligned query.fa -o query.tdf
    oracle templates threaded ubiquitin.pdb aligned/a_b.templates.a3m query.tdf
    [ "$(cut -f 1-5,9- report.tsv | tail -1 | xargs)" = "a|b 1 ubiquitin_A 95.9 90.1 5 81" ]
    tdf-thread --template ubiquitin.pdb query.fa 2>&1 >/dev/null | grep -F 'template ubiquitin_A: 96% identity, 90% coverage'
    tdf-thread --template ubiquitin.pdb --max-identity 90 query.fa 2>&1 >/dev/null | grep -F 'no template'
}

@test "a geometry finds and aligns a fold that the sequence does not" {
    library
    tdf-thread --library library.tdf --report plain.tsv villin.fa >/dev/null
    [ "$(wc -l <plain.tsv)" = 1 ]
    tdf-geom villin.pdb -o villin.tdf
    tdf-thread --library library.tdf --report found.tsv --alignments aligned --threads 1 villin.tdf -o one.tdf
    [ "$(field template <found.tsv)" = stranger_A ]
    holds "$(field identity <found.tsv) < 15 && $(field agreement <found.tsv) > 0.8"
    [[ "$(tail -1 aligned/villin.templates.a3m)" == ???"${STRANGER:3:30}"???? ]]
    tdf-thread -q --library library.tdf --threads 3 villin.tdf | cmp - one.tdf
    tdf-thread -q --template folder/below/stranger.pdb --alignments named villin.tdf >/dev/null
    diff -r aligned named
}

@test "a native chooses and aligns by structure, past hits that are too alike" {
    library
    tdf-chains villin.pdb >more.tdf
    options=(--library library.tdf --library more.tdf --native villin.pdb --report report.tsv villin.fa -o out.tdf)
    tdf-thread "${options[@]}"
    [ "$(field template <report.tsv)" = "villin_A stranger_A" ]
    tdf-thread --max-templates 1 --max-identity 30 "${options[@]}"
    [ "$(field template <report.tsv)" = stranger_A ]
    holds "($(field score <report.tsv) - $(tdf-score --align structure folder/below/stranger.pdb villin.pdb | field tm))^2 < 4e-4"
    refused 1 "ubiquitin.pdb is not this sequence's structure" tdf-thread --library more.tdf --native ubiquitin.pdb villin.fa
}

@test "a report's hits come from the library, aligned as it says" {
    library
    hhr "$VILLIN" UBIQUITIN_A 90.0 3 "${VILLIN:2:10}--${VILLIN:12:20}" "${UBIQUITIN:6:22}-${UBIQUITIN:28:9}" >a.hhr
    fasta q "$VILLIN" >q.fa
    tdf-thread --library library.tdf --hhr a.hhr --alignments . q.fa >/dev/null
    inserted=${UBIQUITIN:16:2}
    [ "$(tail -1 q.templates.a3m)" = "--${UBIQUITIN:6:10}${inserted,,}${UBIQUITIN:18:10}-${UBIQUITIN:28:9}----" ]
    tdf-thread --library library.tdf --hhr <(sed s/90.0/20.0/ a.hhr) q.fa 2>&1 >/dev/null | grep 'no template'
    refused 1 "the library has none of its 1 likely hits, such as 9xyz_A" \
        tdf-thread --library library.tdf --hhr <(sed s/UBIQUITIN/9xyz/ a.hhr) q.fa
    refused 1 "another sequence, of 36 residues and not 76" tdf-thread --library library.tdf --hhr a.hhr ubiquitin.fa
    refused 1 "its residue 5 is E, not W" tdf-thread --library library.tdf --hhr a.hhr <(fasta q "${VILLIN/E/W}")
    refused 1 "is cut short" tdf-thread --library library.tdf --hhr <(head -n -1 a.hhr) q.fa
    refused 1 "not an HHsearch report" tdf-thread --library library.tdf --hhr q.fa q.fa
}

@test "HH-suite's own reports are read" {
    needs_shared data/files.tar.xz
    samples
    tar -xJf "$SHARED/data/files.tar.xz" files/hhr
    awk '$1 == "Q" && $2 ~ /^2UVO/ { print $4 } /^No 2/ { exit }' files/hhr/2uvo_hhsearch.hhr | sed '1i >2uvo' >2uvo.fa
    tdf-predict --model base --steps 1 2uvo.fa | tdf-chains -o library.tdf
    tdf-thread --library library.tdf --hhr files/hhr/2uvo_hhsearch.hhr --report report.tsv 2uvo.fa >/dev/null
    [ "$(sed -n 2p report.tsv | cut -f 3-5 | xargs)" = "2uvo_A 100.0 100.0" ]
}

@test "a template that does not belong is refused with the cause, and a tag is no likeness" {
    samples
    refused 1 "ubiquitin.pdb does not belong to this sequence: their best alignment is no better than chance" \
        tdf-thread --template ubiquitin.pdb villin.fa
    refused 1 "it has another fold than the first pass" tdf-predict --model base --template villin.pdb ubiquitin.fa
    refused 1 "ubiquitin.pdb: " tdf-thread --template ubiquitin.pdb:Z ubiquitin.fa
    refused 1 "needs the N, CA and C atoms" tdf-thread --template <(grep ' CA ' ubiquitin.pdb) ubiquitin.fa
    fasta tagged "MGSSHHHHHHSSGLVPRGSHM$VILLIN" | tdf-predict --model base | tdf-chains -o tagged.tdf
    fasta q "MGSSHHHHHHSSGLVPRGSHM$UBIQUITIN" | tdf-thread --library tagged.tdf 2>&1 >/dev/null | grep 'no template'
}

@test "tdf-predict makes the first pass, and writes the pipe's bytes with and without a hit" {
    library
    cat ubiquitin.fa <(fasta bare WCWPCWPCWMCW) >two.fa
    tdf-predict --model base --library library.tdf --report direct.tsv two.fa >direct.pdb
    tdf-predict --model base --until decode two.fa | tdf-thread --library library.tdf --report piped.tsv |
        tdf-encode | tdf-diffuse | tdf-decode | tdf-scl | tdf-fold | cmp - direct.pdb
    cmp direct.tsv piped.tsv
    [ "$(field id <direct.tsv)" = ubiquitin ]
    fasta ubiquitin "$UBIQUITIN" b "${UBIQUITIN//K/R}" c "${UBIQUITIN//T/S}" >ubiquitin.a3m
    options=(--model base --until decode)
    tdf-predict "${options[@]}" --msa ubiquitin.a3m --library library.tdf --samples 2 --steps 2 ubiquitin.fa >both.tdf
    tdf-msa ubiquitin.a3m | tdf-predict "${options[@]}" | tdf-thread --library library.tdf |
        tdf-predict "${options[@]}" --samples 2 --steps 2 | cmp - both.tdf
}

@test "its own structure as the template gives a chain that structure" {
    shared_files
    mkdir natives
    cp files/structures/1aki.cif natives
    tdf-geom natives | tdf-inspect --metadata | awk '$2 == "sequence" { print ">1aki\n" $3 }' >1aki.fa
    holds "$(tdf-predict --model base --template natives 1aki.fa | tdf-score - natives | field tm) > 0.97"
}
