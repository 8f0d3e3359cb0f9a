#!/usr/bin/env bats
# tdf-inspect.
load common

@test "it lists records, errors included" {
    fasta a MKVL bad MK.L >a.fa
    refused 1 "gap" tdf-encode --model base a.fa
    mv out a.tdf
    refused 1 "a record failed earlier" tdf-inspect a.tdf
    [ "$(sed -n 2p out)" = "$(printf '1\tembedding\ta\t1\t4\tbase\tsingle F32 [4, 128]; pair F32 [4, 4, 32]')" ]
    [ "$(sed -n 3p out | cut -f 1-3 | xargs)" = "2 error bad" ]
    tdf-inspect --kind embedding --select a.tdf | tdf-diffuse -o /dev/null
}

@test "a selection is a whole stream" {
    fasta a MKVL b MKVA c MKVG d MKVW | tdf-encode --model base >four.tdf
    tdf-inspect --id c --id a --select four.tdf | cmp - <(fasta a MKVL c MKVG | tdf-encode --model base)
    [ "$(tdf-inspect --records 2-3 --select four.tdf | metadata id)" = "b c" ]
    refused 1 "no record matches" tdf-inspect --id e four.tdf
    refused 1 "no tensor 'latent'" tdf-inspect --tensor latent four.tdf
    head -c -9 four.tdf >cut.tdf
    refused 1 "cut" tdf-inspect --id a --select cut.tdf
}

@test "a dump holds the values that safetensors reads" {
    needs_python safetensors numpy
    for tensor in dist plddt; do
        tdf-inspect --dump --tensor $tensor "$GOLDEN/base.safetensors" >$tensor.txt
        "$PYTHON" -c 'import sys, numpy, safetensors.numpy as s
expected = s.load_file(sys.argv[1])[sys.argv[2]]
assert (numpy.loadtxt(sys.argv[2] + ".txt", expected.dtype) == expected).all()' "$GOLDEN/base.safetensors" $tensor
    done
}

@test "a comparison measures the difference, and holds it to the tolerance" {
    options=(--tensor plddt --compare "$GOLDEN/base.safetensors")
    tdf-inspect "${options[@]}" "$GOLDEN/base.safetensors" | grep equal
    refused 1 "1 of the tensors differ" tdf-inspect "${options[@]}" "$GOLDEN/esm2-650m.safetensors"
    tdf-inspect "${options[@]}" --tolerance 0.9 "$GOLDEN/esm2-650m.safetensors" | grep close
    refused 1 "has fewer records" tdf-inspect "${options[@]}" "$GOLDEN/base.safetensors" "$GOLDEN/base.safetensors"
}

@test "a header is read as JSON is, however it is written" {
    needs_python json
    oracle headers
}
