# What the tests of tdf-geom, tdf-score and tdf-plot share: structures that the shipped weights make.
load common

VILLIN_MUTANT=MLTDEEFRAVFGMSRSAYANMPIWKQQQLKREKGLFX

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    golden esm2-650m geometry | tdf-inspect --set id=villin | tdf-scl | tdf-fold >villin.pdb
    fasta villin "${VILLIN}X" >villin.fa
    fasta mutant "$VILLIN_MUTANT" >mutant.fa
    fasta ubiquitin "$UBIQUITIN" >ubiquitin.fa
    tdf-predict --model base ubiquitin.fa --until decode -o generated.tdf
    tdf-scl generated.tdf | tdf-fold >ubiquitin.pdb
    fasta ubiquitin "$UBIQUITIN" | tdf-predict --model base --temperature 1 --steps 3 >other.pdb
}

samples() {
    cp "$BATS_FILE_TMPDIR"/*.* .
}

# The shared PDB, mmCIF and .npz files, in ./files.
shared_files() {
    needs_shared data/files.tar.xz
    tar -xJf "$SHARED/data/files.tar.xz" files/structures files/npz
}

# field NAME: that column of the table on stdin.
field() {
    awk -F '\t' -v name="$1" 'NR == 1 { for (k = 1; k <= NF; k++) if ($k == name) c = k; next } { print $c }' | xargs
}

# holds EXPRESSION: awk finds it true.
holds() {
    echo "$1"
    awk "BEGIN { exit !($1) }"
}

# renumber AWK_EXPRESSION: a PDB file's atoms, with residue n given that number, or left out if it is "".
renumber() {
    awk '/^ATOM/ { n = substr($0, 23, 4) + 0; m = '"$1"'
                   if (m != "") printf "%s%4d%s\n", substr($0, 1, 22), m, substr($0, 27) }'
}
