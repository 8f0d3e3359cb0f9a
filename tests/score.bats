#!/usr/bin/env bats
# tdf-score and tdf-plot.
load structures

two_folders() {
    mkdir models natives
    cp other.pdb models/ubiquitin.pdb
    cp ubiquitin.pdb natives
    fasta villin "${VILLIN}X" | tdf-predict --model base >models/villin.pdb
    renumber 'n < 3 || n > 17 && n < 22 ? "" : n' <villin.pdb >natives/villin.pdb
}

@test "scores are TMscore's and Biotite's" {
    needs_python biotite
    needs_program TMscore
    samples
    two_folders
    oracle scores models natives
}

@test "pairing by structure does as well as TMalign, and needs no likeness of sequence" {
    needs_python biotite
    needs_program TMalign
    samples
    two_folders
    oracle scores --structure models natives
    grep -E '^ATOM.{8} (N  |CA |C  )' ubiquitin.pdb | sed -E 's/^(.{17}).../\1GLY/' | renumber 'n > 9 ? n : ""' >glycine.pdb
    refused 1 "--align structure pairs residues" tdf-score ubiquitin.pdb glycine.pdb
    [ "$(tdf-score --align structure ubiquitin.pdb glycine.pdb | field tm)" = 1.0000 ]
}

@test "a structure is perfect against itself, and a part of it scores its share" {
    samples
    [ "$(tdf-score villin.pdb villin.pdb | tail -n 1 | cut -f 1-6 | xargs)" = "villin 1.0000 1.0000 1.0000 0.000 1.0000" ]
    renumber 'n <= 38 ? n : ""' <ubiquitin.pdb >half.pdb
    tdf-score half.pdb ubiquitin.pdb >half
    [ "$(field tm <half) $(field paired <half)" = "0.5000 38" ]
    holds "$(field lddt <half) < 0.5"
}

@test "residue numbers make no difference" {
    samples
    for number in n 'n - 30' '(n == last ? k : ++k) + 0 * (last = n)'; do
        renumber "n < 4 || n > 33 && n < 41 ? \"\" : $number" <ubiquitin.pdb | tdf-score other.pdb - | tail -n 1
    done >scores
    [ "$(uniq -c scores | awk '{ print $1, $10 }')" = "3 66" ]
}

@test "folders and streams are matched by id, with any number of threads" {
    samples
    two_folders
    tdf-score models natives --threads 1 >expected
    [ "$(field id <expected)" = "ubiquitin villin" ]
    cat models/*.pdb | tdf-score - natives --threads 2 | cmp - expected
    cp villin.pdb natives
    cat villin.pdb ubiquitin.pdb | tdf-score models - | cmp - <(tdf-score models natives)
    rm models/ubiquitin.pdb
    refused 0 "1 of the 2 natives had no model; the first is ubiquitin" tdf-score models natives
    grep ^ATOM villin.pdb >models/stranger.pdb
    refused 1 "stranger: none of the natives has this id" tdf-score models natives
    [ "$(field id <out)" = villin ]
}

@test "an id survives a model's file, however long or strange" {
    samples
    id="sp|é\"$(printf 'x%.0s' {1..150})/1"
    tdf-inspect --set "id=$id" generated.tdf | tdf-scl >features.tdf
    for format in pdb cif; do
        [ "$(tdf-fold --format "$format" features.tdf | tdf-score - ubiquitin.pdb | tail -n 1 | cut -f 1)" = "$id" ]
    done
}

@test "a pipeline that failed is no success" {
    samples
    : >nothing
    refused 1 "stdin is empty" tdf-score - villin.pdb <nothing
    refused 1 "cannot read absent.pdb" tdf-score villin.pdb absent.pdb
    refused 2 "a model and a native" tdf-score villin.pdb
}

@test "two geometries give NumPy's precision and errors, and a structure stands for its geometry" {
    needs_python PIL gemmi safetensors
    samples
    tdf-geom other.pdb -o model.tdf
    tdf-geom ubiquitin.pdb -o native.tdf
    tdf-score model.tdf native.tdf >scores
    [ "$(tail -n 1 scores | cut -f 4-6 | xargs)" = "$(oracle maps agreement model.tdf native.tdf)" ]
    tdf-score model.tdf ubiquitin.pdb | cmp - scores
}

@test "figures come as PNG, PDF and SVG, the same each time" {
    samples
    for format in png pdf svg; do
        tdf-plot generated.tdf ubiquitin.pdb --label 'a <b> & "c"' --label $'\xff\n' --dpi 72 -o "two.$format"
        tdf-plot - ubiquitin.pdb --label 'a <b> & "c"' --label $'\xff\n' --dpi 72 --format "$format" <generated.tdf |
            cmp - "two.$format"
    done
    [ "$(head -c 4 two.png | tail -c 3) $(head -c 4 two.pdf) $(grep -c '^<svg' two.svg)" = "PNG %PDF 1" ]
}

@test "a figure shows what its inputs hold" {
    needs_python PIL gemmi safetensors
    samples
    unknown=d4d4d4 equal=f7f3c9 low_band=fff8d6 second_line=d55e00
    tdf-geom ubiquitin.pdb --residues 1-50 | tdf-plot --dpi 144 -o one.png
    [ "$(oracle maps figure one.png $unknown)" = "1020 908" ]
    tdf-plot generated.tdf generated.tdf --maps dist --dpi 144 -o same.png
    oracle maps figure same.png $equal
    run -1 oracle maps figure same.png $unknown
    tdf-plot ubiquitin.pdb other.pdb -o plddt.png
    oracle maps figure plddt.png $low_band $second_line
}

@test "a figure that cannot be drawn leaves no file" {
    samples
    cat generated.tdf generated.tdf <(tdf-geom villin.pdb) >three.tdf
    refused 1 "choose with --id" tdf-plot three.tdf -o figure.png
    refused 1 "nothing with the id lysozyme" tdf-plot three.tdf --id lysozyme -o figure.png
    refused 1 "a geometry has no pLDDT" tdf-plot generated.tdf --show plddt -o figure.png
    refused 1 "is not like" tdf-plot generated.tdf villin.pdb -o figure.png
    refused 2 "must end in .png, .pdf or .svg" tdf-plot generated.tdf -o figure.jpg
    [ ! -e figure.png ]
    tdf-plot three.tdf --id villin --dpi 30 -o figure.png
}
