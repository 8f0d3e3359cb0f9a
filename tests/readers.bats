#!/usr/bin/env bats
# Files as people have them, through every tool and option that reads one.
# shellcheck disable=SC2016 # the commands are expanded when they run
load structures

# Each of these commands reads the sequence in $FILE.
FASTA_READERS=(
    'tdf-inspect --select $FILE'
    'tdf-encode --model base $FILE'
    'tdf-predict --model base --steps 1 --until decode $FILE'
    'tdf-thread -q --template villin.pdb $FILE'
    'tdf-geom -q villin.pdb --sequence $FILE'
    'tdf-scl villin.tdf --sequence $FILE'
    'tdf-msa --sequence $FILE $ALIGNMENTS'
)

# And these the structure in $FILE, whose residues' numbers do not show in what they print.
STRUCTURE_READERS=(
    'tdf-geom -q $FILE | tdf-inspect --dump'
    'tdf-geom -q $FILE --sequence villin.fa | tdf-inspect --dump'
    'tdf-geom -q villin.pdb --into $FILE --maps phi | tdf-inspect --dump'
    'tdf-chains $FILE --chain A | tdf-inspect --tensor atoms --tensor present --dump'
    'tdf-thread -q --template $FILE villin.fa'
    'tdf-thread -q --template $FILE:A villin.fa'
    'tdf-thread -q --template $(dirname $FILE) villin.fa'
    'tdf-thread -q --template villin.pdb --native $FILE villin.fa'
    'tdf-predict -q --model base --until encode --template $FILE villin.fa'
    'tdf-score $FILE villin.pdb'
    'tdf-score villin.pdb $FILE'
    'tdf-score villin.tdf $FILE'
)

prepare() {
    samples
    tdf-geom villin.pdb -o villin.tdf
    fasta villin "${VILLIN}X" mutant "$VILLIN_MUTANT" >villin.a3m
    export ALIGNMENTS=villin.a3m
    mkdir clean odd
}

# through FILE COMMAND
through() {
    echo "FILE=$1 $2" >&2
    FILE=$1 bash -o pipefail -c "$2"
}

# same CLEAN "ODD..." COMMAND...: each command prints the same for each odd file as for the clean one.
same() {
    for command in "${@:3}"; do
        through "$1" "$command" >expected
        for file in $2; do
            through "$file" "$command" | cmp - expected
        done
    done
}

# all_refuse FILE MESSAGE COMMAND...
all_refuse() {
    for command in "${@:3}"; do
        refused 1 "$2" through "$1" "$command"
    done
}

# odd NAME: stdin becomes odd/N/NAME, in a new folder.
odd() {
    cat >"$(mktemp -d odd/XXXX)/$1"
}

# The atoms of a PDB file on stdin as mmCIF. The label columns differ from the author's, as they do in the archive.
as_mmcif() {
    printf 'data_1ABC\nloop_\n'
    printf '_atom_site.%s\n' group_PDB label_atom_id label_alt_id label_comp_id label_asym_id label_seq_id \
        pdbx_PDB_ins_code Cartn_{x,y,z} B_iso_or_equiv auth_seq_id auth_asym_id pdbx_PDB_model_num
    awk 'function at(first, count) { text = substr($0, first, count); gsub(/ /, "", text); return text == "" ? "?" : text }
         /^MODEL/ { model = $2 }
         /^ATOM|^HETATM/ { place += substr($0, 22, 6) != last; last = substr($0, 22, 6)
                           print at(1, 6), at(13, 4), at(17, 1), at(18, 3), "Z", place, at(27, 1), at(31, 8), at(39, 8),
                                 at(47, 8), at(61, 6), at(23, 4), at(22, 1), model + 0 }'
}

@test "a sequence as it is typed gives the clean file's result, wherever one is read" {
    prepare
    printf '\xef\xbb\xbf\r\n>villin\r\n\r\n%s \xc2\xa0\r\n%sx*\r\n\x1a' "${VILLIN:0:9}" "${VILLIN:9}" | odd a.fa
    printf '>villin\rORIGIN  \r   1 %s\r  11 %s x\r//' "${VILLIN:0:10}" "${VILLIN:10}" | gzip | odd a.FA.GZ
    printf '%sx' "${VILLIN,,}" | odd villin.txt
    fasta villin "$(tr DELK BZJO <<<"$VILLIN")X" | odd rare.fa
    same villin.fa "$(echo odd/*/*)" "${FASTA_READERS[@]}"
}

@test "X is written as UNK with a backbone, in its place, and U as cysteine" {
    fasta a MKXVULAG | tdf-predict --model base --steps 1 >a.pdb
    [ "$(awk '/^ATOM/ && $3 == "CA" { print $4 $6 }' a.pdb | xargs)" = "MET1 LYS2 UNK3 VAL4 CYS5 LEU6 ALA7 GLY8" ]
    [ "$(awk '/^ATOM/ && $4 == "UNK" { print $3 }' a.pdb | xargs)" = "N CA C O" ]
    [ "$(tdf-geom a.pdb | metadata sequence)" = MKXVCLAG ]
}

@test "a bad sequence gets its record, place and cause wherever one is read, and the others finish" {
    prepare
    ALIGNMENTS="villin.a3m villin.a3m"
    while IFS='|' read -r sequence cause; do
        fasta bad "$sequence" villin "${VILLIN}X" >bad.fa
        for command in "${FASTA_READERS[@]}"; do
            refused 1 "bad.fa, record 1: $cause" through bad.fa "$command"
            tdf-inspect --id villin out | grep -P '\tvillin\t.*\t37\t'
        done
    done <<END
MKV-LAA|line 2, column 4: '-' is an alignment gap
MKV*LAA|line 2, column 4: '*' (a stop) inside
MKV?LAA|line 2, column 4: '?' is not an amino acid
MKVL:MKVL|line 2, column 5: ':' joins chains, and complexes are not supported
AUGGCGUACGUUAGC|line 1: this is DNA or RNA
|line 1: the record has no sequence
END
}

@test "words that would pass for residues are refused" {
    bad() {
        refused 1 "$1" tdf-inspect <(printf '%b' "$2")
    }
    bad "three-letter codes" '>a\nMet Lys Val Leu Ala\n'
    bad "the PIR format" '>P1;a\nmy title\nMKVLA*\n'
    bad "line 3, column 1: '//' ends a sequence" 'ORIGIN\n 1 mkvla\n//\nORIGIN\n 1 mkvla\n//\n'
    bad "text stands above the first '>' header" 'My proteins\n>a\nMKVLA\n'
    grep -P '\tsequence\ta\t' out
}

@test "a sequence record is checked when --sequence names a stream" {
    prepare
    tdf-inspect --set "sequence=${VILLIN}?" villin.fa >bad.tdf
    all_refuse bad.tdf "residue 37 of the record's sequence is not one of" "${FASTA_READERS[@]:1}"
    tdf-inspect --set id= villin.fa >nameless.tdf
    all_refuse nameless.tdf "--sequence takes a FASTA file" "${FASTA_READERS[@]:4}"
}

@test "an alignment as it is typed gives the clean file's result, and a bad one its place and cause" {
    prepare
    readers=('tdf-msa $FILE' 'tdf-predict --model base --until encode --msa $FILE villin.fa')
    { printf '\xef\xbb\xbf' && sed 's/^M/  M\xc2\xa0/; s/X$/X*/' villin.a3m | tr '\n' '\r'; } | gzip | odd a.A3M.GZ
    sed '/^M/ { y/DELK/BZJO/; s/.*/\L&/ }' villin.a3m | odd rare.afa
    printf '# STOCKHOLM 1.0\r\nvillin %sX\r\nmutant %s\r\n//' "$VILLIN" "$VILLIN_MUTANT" | odd a.sto
    same villin.a3m "$(echo odd/*/*)" "${readers[@]}"
    refused 1 "is an alignment: give it to tdf-msa" tdf-predict --model base odd/*/a.A3M.GZ
    sed '4s/./*/5' villin.a3m >bad.a3m
    all_refuse bad.a3m "bad.a3m, line 4: '*' is neither an amino acid nor a gap (column 5)" "${readers[@]}"
    sed '2s/./:/5' villin.a3m >bad.a3m
    all_refuse bad.a3m "complexes are not supported" "${readers[@]}"
}

@test "a structure as it is deposited gives the clean file's result, wherever one is read" {
    prepare
    renumber 'n > 20 && n < 24 ? "" : n' <villin.pdb >clean/villin.pdb
    {
        echo 'MODEL        1'
        renumber 'n < 10 ? n - 4 : n < 12 ? 5 : n - 6' <clean/villin.pdb |
            awk '/ (VAL|PHE) A   5/ { $0 = substr($0, 1, 26) (/VAL/ ? "A" : "B") substr($0, 28) }
                 / MET / { sub(/^ATOM  /, "HETATM"); sub(/ MET /, " MSE "); sub(/  SD /, " SE  ") }
                 { print substr($0, 1, 16) "A" substr($0, 18)
                   print substr($0, 1, 16) "B" substr($0, 18, 13) "   0.000" substr($0, 39) }'
        printf 'TER\nHETATM 9001 CA    CA A 101      50.000  50.000  50.000  1.00 20.00\n'
        awk '/^ATOM/ && / GLU A   5/ { print "HETATM" substr($0, 7, 16) " 102     900.000" substr($0, 39) }' villin.pdb
        grep ^ATOM ubiquitin.pdb | sed -E 's/^(.{21})A/\1B/'
        printf 'ENDMDL\nMODEL        2\n'
        grep ^ATOM ubiquitin.pdb
    } >deposited
    gzip <deposited | odd villin.ent.gz
    as_mmcif <deposited | sed 's/$/\r/' | odd villin.mmcif
    same clean/villin.pdb "$(echo odd/*/*)" "${STRUCTURE_READERS[@]}"
    same odd/*/*.gz "$(echo odd/*/*.mmcif)" 'tdf-plot --format svg $FILE' 'tdf-geom -q $FILE'
}

@test "a structure that was pasted, or written without the author's numbers, is the same structure" {
    prepare
    grep ^ATOM villin.pdb >clean/villin.pdb
    sed '5,$ s/^/    /' clean/villin.pdb | odd villin.pdb
    sed 's/ /\xc2\xa0/g; 9s/^/\xe2\x80\x8b/' clean/villin.pdb | odd villin.pdb
    as_mmcif <clean/villin.pdb | awk '/^ATOM/ { $12 = "?" } 1' | sed 's/ /\xc2\xa0/' | odd villin.cif
    same clean/villin.pdb "$(echo odd/*/*)" 'tdf-geom $FILE'
    sed '2s/.*/\x1b[31m&\x1b[0m/' clean/villin.pdb >coloured.pdb
    refused 1 "colour codes" tdf-geom coloured.pdb
    unexpand -a clean/villin.pdb >tabs.pdb
    refused 1 "tabs.pdb, line 1: the atom's line has tabs" tdf-geom tabs.pdb
}

@test "a trace of CA atoms is scored, and refused with the cause where a backbone is needed" {
    prepare
    grep '^ATOM.* CA ' villin.pdb >odd/villin.pdb
    as_mmcif <odd/villin.pdb >odd/villin.cif
    for file in odd/villin.{pdb,cif}; do
        [ "$(tdf-score villin.pdb "$file" | field tm) $(tdf-score "$file" villin.pdb | field tm)" = "1.0000 1.0000" ]
        all_refuse "$file" "N, CA and C" "${STRUCTURE_READERS[@]:0:3}" "${STRUCTURE_READERS[@]:4:3}" "${STRUCTURE_READERS[8]}" \
            'tdf-thread --library <(tdf-chains $FILE) villin.fa'
    done
}

@test "the archive's PDB and mmCIF files of one entry give the same, wherever one is read" {
    shared_files
    for name in 1A8O 1LCD 1dix 1k6p 1o1z 3o5r 5zng; do
        file=files/structures/$name
        tdf-geom -q $file.pdb | tdf-inspect --metadata | awk '$2 == "sequence" { print $3 }' >query.fa
        same $file.pdb $file.cif 'tdf-geom -q $FILE' 'tdf-chains $FILE' 'tdf-thread -q --template $FILE query.fa' \
            "tdf-score \$FILE $file.pdb"
    done
}

@test "a template may come through a pipe, and a second reading of one says so" {
    prepare
    predict=(tdf-predict -q --model base --steps 1 --until encode)
    "${predict[@]}" --template <(cat villin.pdb) villin.fa | tdf-inspect --compare <("${predict[@]}" --template villin.pdb villin.fa)
    refused 1 "a pipe that was read already" tdf-thread --template <(cat villin.pdb) villin.fa mutant.fa
}

@test "a report as it is saved gives the clean file's result, and one that is cut between blocks is refused" {
    prepare
    tdf-chains villin.pdb -o library.tdf
    readers=({tdf-thread,'tdf-predict --model base --until encode'}' -q --library library.tdf --hhr $FILE villin.fa')
    {
        printf 'Match_columns 37\n\nNo 1\n>villin_A\nProbab=99.0  E-value=1e-9  Score=90  Aligned_cols=36\n'
        printf '%s %s %d %s 0 (0)\n' Q q 1 "${VILLIN:0:20}" T t 1 "${VILLIN:0:20}" Q q 21 "${VILLIN:20}" T t 21 "${VILLIN:20}"
    } >clean/a.hhr
    { printf '\xef\xbb\xbf' && sed 's/ /\xc2\xa0/g; s/$/ \r/' clean/a.hhr; } | gzip | odd a.hhr.gz
    same clean/a.hhr "$(echo odd/*/*)" "${readers[@]}"
    head -n -2 clean/a.hhr >cut.hhr
    all_refuse cut.hhr "cut.hhr: the alignment of villin_A is cut short" "${readers[@]}"
    : >empty.hhr
    all_refuse empty.hhr "empty.hhr is empty" "${readers[@]}"
}

@test "another kind of file is named for what it is, by every reader" {
    prepare
    tdf-chains villin.pdb -o library.tdf
    while IFS='|' read -r start meaning; do
        printf '%b and so on\n' "$start" >wrong.safetensors
        all_refuse wrong.safetensors "$meaning" 'tdf-inspect $FILE' 'tdf-msa $FILE' 'tdf-chains $FILE' \
            'tdf-thread --library library.tdf --hhr $FILE villin.fa' 'tdf-encode --model $FILE villin.fa'
    done <<'END'
\xff\xfe>\x00|UTF-16 text
\xfd7zXZ\x00|compressed with xz
BZh91AY&SY|compressed with bzip2
PK\x03\x04|a zip archive
<!DOCTYPE html>|a web page
version https://git-lfs|a Git LFS pointer
END
}

@test "an empty, cut or wrong file of weights is named, wherever one is read" {
    fasta a MKVLA >a.fa
    for stage in encode diffuse decode scl; do
        tdf-predict --model base --steps 1 --until $stage a.fa -o $stage.tdf
    done
    mkdir bad
    : >bad/empty.safetensors
    head -c 100000 "$ROOT/models/base.safetensors" >bad/cut.safetensors
    cp a.fa bad/text.safetensors
    tdf-inspect --select a.fa >bad/record.safetensors
    for file in bad/*; do
        all_refuse "$file" "$file" {tdf-encode,tdf-predict}' --model $FILE a.fa' 'tdf-diffuse --model $FILE encode.tdf' \
            'tdf-decode --model $FILE diffuse.tdf' 'tdf-predict --model base --lora $FILE a.fa' \
            'TDFOLD_MODELS=bad tdf-predict --model $(basename $FILE .safetensors) a.fa' \
            'tdf-inspect --set model=$FILE encode.tdf | tdf-diffuse' 'tdf-fetch --from bad $FILE'
        [[ $file == */record.* ]] ||
            all_refuse "$file" "$file" 'tdf-scl --model $FILE decode.tdf' 'tdf-fold --model $FILE scl.tdf'
    done
}
