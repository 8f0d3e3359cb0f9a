#!/usr/bin/env bats
# tdf-geom: structures, images, distributions and splices.
load structures

same_planes() {
    tdf-inspect --compare "$1" "${2:--}"
}

# The low end of each residue's interval with itself: 0 if it is unknown.
unknown_residues() {
    tdf-inspect --tensor dist_low --dump | awk 'NR > 1 && $(NR - 1) == 0 { print NR - 1 }' | xargs
}

@test "a structure's geometry folds back to it" {
    samples
    tdf-geom villin.pdb | tdf-scl | tdf-fold | tdf-score - villin.pdb >scores
    holds "$(field lddt <scores) > 0.95 && $(field rmsd <scores) < 1"
}

@test "atoms and bins are gemmi's, from PDB and from mmCIF" {
    needs_python gemmi safetensors
    samples
    "$PYTHON" -c 'import gemmi; gemmi.read_structure("ubiquitin.pdb").make_mmcif_document().write_file("ubiquitin.cif")'
    gzip villin.pdb
    oracle structures "$BUILD/tests/atoms" - ubiquitin.pdb ubiquitin.cif villin.pdb.gz
}

@test "deposited files give gemmi's atoms and the reference's bins, or say that they have no backbone" {
    needs_python gemmi safetensors torch
    shared_files
    rm files/structures/index.tsv
    oracle structures "$BUILD/tests/atoms" "$SHARED/reference" files/structures/*
}

@test "line ends, a byte-order mark, gzip and trimmed lines change nothing" {
    samples
    tdf-geom villin.pdb -o clean.tdf
    sed 's/$/\r/' villin.pdb | tdf-geom | cmp - clean.tdf
    tr '\n' '\r' <villin.pdb | tdf-geom | cmp - clean.tdf
    gzip <villin.pdb | tdf-geom | cmp - clean.tdf
    { printf '\xef\xbb\xbf' && grep ^ATOM villin.pdb | cut -c 1-54 | head -c -1; } | tdf-geom | same_planes clean.tdf
}

@test "ligands, ions, second locations and later models are left out, and MSE is methionine" {
    samples
    tdf-geom villin.pdb -o clean.tdf
    awk '/^ATOM/ && / MET / { sub(/^ATOM  /, "HETATM"); sub(/ MET /, " MSE ") }
         /^ATOM|^HETATM/ { print substr($0, 1, 16) "A" substr($0, 18)
                           print substr($0, 1, 16) "B" substr($0, 18, 13) "   0.000" substr($0, 39) }' villin.pdb >atoms
    {
        echo 'MODEL        1'
        cat atoms
        echo 'HETATM 9001 CA    CA A 101      50.000  50.000  50.000'
        awk '/^ATOM/ && / GLU A   5/ { print "HETATM" substr($0, 7, 16) " 102     900.000" substr($0, 39) }' villin.pdb
        printf 'ENDMDL\nMODEL        2\n'
        renumber 'n + 200' <villin.pdb
    } | tdf-geom -o odd.tdf
    same_planes clean.tdf odd.tdf
    [ "$(metadata sequence odd.tdf)" = "${VILLIN}X" ]
}

@test "a stretch that is given again in a second location counts once, and nameless chains stay apart" {
    samples
    tdf-geom villin.pdb -o clean.tdf
    {
        renumber 'n <= 12 ? n : ""' <villin.pdb | sed -E 's/^(.{16}) /\1A/'
        renumber 'n >= 9 && n <= 12 ? n : ""' <ubiquitin.pdb | sed -E 's/^(.{16}) /\1B/'
        renumber 'n > 12 ? n : ""' <villin.pdb
        printf 'TER\nHETATM 9001  O1  SO4 A 101      50.000  50.000  50.000\n'
        grep ^ATOM ubiquitin.pdb
    } | sed -E 's/^(.{21})A/\1 /' | tdf-geom | same_planes clean.tdf
}

@test "the model keeps the chain's name, numbers and insertion codes, through images too" {
    samples
    renumber 'n < 10 ? n - 4 : n < 12 ? 5 : n + 90' <villin.pdb | sed -E 's/^(.{21})A/\1Q/' |
        awk '/ (VAL|PHE) Q   5/ { $0 = substr($0, 1, 26) (/VAL/ ? "A" : "B") substr($0, 28) } 1' >odd.pdb
    tdf-geom odd.pdb --png maps -o odd.tdf
    [ "$(metadata numbers odd.tdf)" = "-3-5 5:A 5:B 102-127" ]
    tdf-geom maps | tdf-scl | tdf-fold >model.pdb
    diff <(grep '^ATOM.* CA ' odd.pdb | cut -c 18-27) <(grep '^ATOM.* CA ' model.pdb | cut -c 18-27)
    tdf-inspect --set numbers=1-5 odd.tdf | tdf-scl >short.tdf
    refused 1 "not runs of numbers for its 37 residues" tdf-fold short.tdf
}

@test "--chain names a chain, and --sequence finds one" {
    samples
    { grep ^ATOM villin.pdb && grep ^ATOM ubiquitin.pdb | sed -E 's/^(.{21})A/\1B/'; } >both.pdb
    tdf-geom ubiquitin.pdb -o expected.tdf
    tdf-geom both.pdb --chain B | same_planes expected.tdf
    tdf-geom both.pdb --sequence ubiquitin.fa | same_planes expected.tdf
    refused 0 "both has 2 protein chains, and this is A" tdf-geom both.pdb
    refused 1 "no protein chain 'C', only 'A', 'B'" tdf-geom both.pdb --chain C
}

@test "what the structure lacks is unknown, whatever its numbers" {
    samples
    # Residues 25 and 26 are both Q, and 29 and 30 both K: only the coordinates tell which of each is there.
    for number in n 'n + 500' '(n == last ? k : ++k) + 0 * (last = n)'; do
        renumber "n < 3 || n > 25 && n < 30 ? \"\" : $number" <villin.pdb >gapped.pdb
        [ "$(tdf-geom gapped.pdb --sequence villin.fa | unknown_residues)" = "1 2 26 27 28 29" ]
    done
    refused 0 "has 1 unresolved gap" tdf-geom gapped.pdb
}

@test "a homologue's maps are its own, with wider intervals and a lower pLDDT" {
    samples
    tdf-geom villin.pdb -o own.tdf
    refused 0 "villin is a homologue, 76% identical" tdf-geom villin.pdb --sequence mutant.fa -o mutant.tdf
    [ "$(metadata sequence mutant.tdf)" = "$VILLIN_MUTANT" ]
    run -1 tdf-inspect --compare own.tdf mutant.tdf
    [ "$(grep -P '\tdifferent' <<<"$output" | cut -f 2 | sort | xargs)" = "dist_high dist_low sharpness" ]
    read -r own mutant < <(cat own.tdf mutant.tdf | tdf-scl | tdf-fold | tdf-score - villin.pdb | field plddt)
    holds "$mutant < $own - 3"
    refused 1 "ubiquitin: its sequence is not like that of villin" tdf-geom villin.pdb --sequence ubiquitin.fa
    tdf-geom own.tdf --sequence mutant.fa | same_planes mutant.tdf
    tdf-geom villin.pdb --sequence <(fasta resolved "${VILLIN}A") | same_planes own.tdf
}

@test "many structures meet their sequences by id, and one that fails stops no other" {
    samples
    mkdir set
    cp villin.pdb ubiquitin.pdb set
    grep ^ATOM villin.pdb >set/stranger.pdb
    cat villin.fa ubiquitin.fa >all.fa
    refused 1 "stranger: none of the sequences has this id" tdf-geom set --sequence all.fa
    run -1 --separate-stderr tdf-inspect out
    [ "$(field kind <<<"$output") $(field length <<<"$output")" = "error geometry geometry 76 37" ]
    [ "$(cat villin.pdb ubiquitin.pdb | tdf-geom | metadata id)" = "villin ubiquitin" ]
}

@test "geometry comes back from its images unchanged" {
    samples
    renumber 'n > 20 && n < 25 ? "" : n' <villin.pdb | tdf-geom --sequence mutant.fa -o homologue.tdf
    tdf-geom villin.pdb --maps dist -o distances.tdf
    for geometry in generated homologue distances; do
        tdf-geom "$geometry.tdf" --png "$geometry" >/dev/null
        tdf-geom "$geometry"/*.png -o back.tdf
        same_planes "$geometry.tdf" back.tdf
        [ "$(metadata sequence back.tdf)" = "$(metadata sequence "$geometry.tdf")" ]
    done
}

@test "images that an editor saved in another mode, without their text, are the same geometry" {
    needs_python PIL gemmi safetensors
    samples
    tdf-geom generated.tdf --png maps >/dev/null
    for how in rgb rgba grey-alpha palette 16-bit 16-bit-unscaled; do
        oracle maps resave "$how" maps "$how"
        tdf-geom "$how/ubiquitin.dist.png" --sequence ubiquitin.fa | same_planes generated.tdf
    done
    refused 1 "it holds no sequence; give one with --sequence" tdf-geom rgb
    refused 1 "no sequence to align" tdf-geom rgb --sequence villin.fa
    oracle maps resave red maps red
    refused 1 "row 1, column 1 is coloured" tdf-geom red
    oracle maps resave cropped maps cropped
    refused 1 "it is 20 by 30 pixels" tdf-geom cropped
    truncate -s 300 maps/ubiquitin.phi.png
    refused 1 "ubiquitin.phi.png: it is not a whole PNG" tdf-geom maps
}

@test "whatever is scribbled on the images, the planes agree, and agree for good" {
    needs_python PIL gemmi safetensors
    samples
    for seed in 1 2 3; do
        tdf-geom generated.tdf --png maps >/dev/null
        oracle maps scribble maps "$seed"
        tdf-geom maps --sequence ubiquitin.fa --png again -o scribbled.tdf
        oracle maps agree scribbled.tdf
        tdf-geom again | same_planes scribbled.tdf
    done
}

@test "a contact painted into the distance image pulls its residues together" {
    needs_python PIL gemmi safetensors
    samples
    before=$(oracle maps distance ubiquitin.pdb 10 74)
    tdf-geom generated.tdf --png maps >/dev/null
    oracle maps paint maps/ubiquitin.dist.png 10 74 49
    tdf-geom maps/ubiquitin.dist.png | tdf-scl | tdf-fold >painted.pdb
    holds "$before > 18 && $(oracle maps distance painted.pdb 10 74) < 11"
}

@test "maps without their certainty are trusted as far as they fit together" {
    samples
    tdf-geom generated.tdf --png guessed >/dev/null
    tdf-geom ubiquitin.pdb --png real >/dev/null
    rm ./*/*.dist_*.png ./*/*.sharpness.png
    read -r guessed real < <(tdf-geom guessed real | tdf-scl | tdf-fold | tdf-score - ubiquitin.pdb | field plddt)
    holds "$guessed < 70 && $real > 80"
}

@test "--npz writes trRosetta's layout, the same from every tool, and tdf-geom reads it back" {
    needs_python PIL gemmi safetensors
    samples
    tdf-geom ubiquitin.pdb --npz exact -o exact.tdf
    oracle maps exported exact/ubiquitin.npz exact.tdf
    tdf-encode --model base ubiquitin.fa | tdf-diffuse | tdf-decode --npz decoded >/dev/null
    tdf-geom generated.tdf --npz again >/dev/null
    cmp decoded/ubiquitin.npz again/ubiquitin.npz
    tdf-geom decoded | tdf-score - generated.tdf >scores
    holds "$(field dist_error <scores) < 0.05 && $(field theta_error <scores) < 1"
}

@test "trRosetta's and RoseTTAFold's bins land on ours" {
    needs_python PIL gemmi safetensors
    samples
    tdf-geom ubiquitin.pdb -o exact.tdf
    for layout in trrosetta:5.1 rosettafold:0; do
        oracle maps foreign "${layout%:*}" exact.tdf foreign.npz
        tdf-geom foreign.npz --sequence ubiquitin.fa -o foreign.tdf
        oracle maps agree foreign.tdf
        tdf-score exact.tdf foreign.tdf >scores
        holds "$(field dist_error <scores) == 0"
        for angle in omega theta phi; do
            holds "$(field "${angle}_error" <scores) <= ${layout#*:}"
        done
    done
    head -c 100000 foreign.npz >cut.npz
    refused 1 "not a whole .npz" tdf-geom cut.npz
    oracle maps foreign logits exact.tdf logits.npz
    refused 1 "do not have probabilities that add up to 1" tdf-geom logits.npz
}

@test "real trRosetta and RoseTTAFold predictions fold to the structures beside them" {
    shared_files
    cd files/npz
    tdf-geom 1guuA.npz --sequence 1guuA.fasta | tdf-scl | tdf-fold | tdf-score - 1guuA.pdb >small
    tdf-geom T1078*.npz --sequence T1078.fasta | tdf-scl | tdf-fold | tdf-score - T1078*.pdb >large
    holds "$(field tm <small) > 0.8 && $(field tm <large) > 0.85"
}

@test "a splice takes those residues, or those maps, and keeps the rest" {
    needs_python PIL gemmi safetensors
    samples
    tdf-geom other.pdb -o other.tdf
    tdf-geom other.pdb --into - --residues 11-30,31,32-50 <generated.tdf -o part.tdf
    oracle maps spliced part.tdf other.tdf generated.tdf 11 50 dist,omega,theta,phi
    oracle maps agree part.tdf
    for maps in dist omega,phi; do
        tdf-geom other.tdf --into generated.tdf --maps "$maps" -o map.tdf
        oracle maps spliced map.tdf other.tdf generated.tdf 1 76 "$maps"
        oracle maps agree map.tdf
    done
    [ "$(tdf-geom villin.pdb --residues 3-35 | unknown_residues)" = "1 2 36 37" ]
    refused 1 "passes the ends of the chain, which is numbered 1 to 76" tdf-geom other.pdb --residues 70-80
}

@test "bad structures and bad options are refused with the cause" {
    samples
    : >empty.pdb
    refused 1 "empty.pdb is empty" tdf-geom empty.pdb
    refused 1 "villin.fa has no atoms" tdf-geom villin.fa
    head -n 60 villin.pdb >cut.pdb
    refused 1 "cut short" tdf-geom cut.pdb
    gzip <villin.pdb | head -c 900 >cut.pdb.gz
    refused 1 "gzip data is cut short" tdf-geom cut.pdb.gz
    grep ^ATOM villin.pdb | sed -E '7s/^(.{30}).{8}/\1     nan/' >nan.pdb
    refused 1 "nan.pdb, line 7: columns 31 to 54" tdf-geom nan.pdb
    grep '^ATOM.* CA ' villin.pdb >trace.pdb
    refused 1 "no usable backbone" tdf-geom trace.pdb
    printf 'data_x\nloop_\n' >cut.cif
    printf '_atom_site.%s\n' label_atom_id label_comp_id label_seq_id Cartn_x Cartn_y Cartn_z >>cut.cif
    echo 'CA ALA 1 0.5' >>cut.cif
    refused 1 "in the middle of a row" tdf-geom cut.cif
    tdf-encode --model base villin.fa -o embedding.tdf
    refused 1 "must go on to tdf-decode" tdf-geom embedding.tdf
    refused 2 "--residues takes" tdf-geom villin.pdb --residues 9-
    refused 2 "--maps takes" tdf-geom villin.pdb --maps psi
    refused 2 "angles need distances" tdf-geom villin.pdb --maps phi
    refused 2 "only one input can be stdin" tdf-geom --into -
}

@test "the template study runs" {
    samples
    tdf-geom villin.pdb | tdf-scl --sequence mutant.fa | tdf-fold >mutant.pdb
    MODEL=base "$ROOT/examples/template-study" villin.pdb mutant.pdb study >table
    [ "$(field geometry <table)" = "native homologue generated spliced" ]
    read -r native _ generated _ < <(field lddt <table)
    holds "$native > $generated"
    [ -s study/generated.maps.png ]
}
