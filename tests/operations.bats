#!/usr/bin/env bats
# The tensor layer and the networks against their oracles.
load common

@test "every operation matches its plain form, with every instruction set and precision" {
    "$BUILD/tests/harness" --threads 3
}

@test "the operations hold at sizes that need several blocks" {
    "$BUILD/tests/harness" --length 113 convolution-odd triangles joined self-attention
    "$BUILD/tests/harness" --length 4096 wide-layer
}

@test "base matches its goldens" {
    "$ROOT/tests/goldens" base all --device cpu
}

@test "base matches its goldens with a template, contacts and noise" {
    "$ROOT/tests/goldens" base-evidence all --device cpu
}

@test "the default model matches its goldens after the language model" {
    for stage in diffuse decode scl fold; do
        "$ROOT/tests/goldens" esm2-650m $stage --device cpu
    done
}

@test "ESM-2 650M matches its goldens, and as bytes stays within 4%, or 8% without VNNI" {
    needs_language
    "$ROOT/tests/goldens" esm2-650m encode --device cpu
    local tolerance=0.04
    grep -q vnni /proc/cpuinfo || tolerance=0.08
    golden esm2-650m sequence | tdf-encode --keep-esm |
        tdf-inspect --compare "$GOLDEN/esm2-650m.safetensors" --tolerance $tolerance
}

@test "ESM-2 650M stays within 8% of single precision on a longer chain, where it may have seven bits" {
    needs_language
    fasta ubiquitin "$UBIQUITIN" >chain.fa
    tdf-encode --keep-esm --precision f32 chain.fa -o exact.tdf
    tdf-encode --keep-esm chain.fa | tdf-inspect --compare exact.tdf --tolerance 0.08
}

@test "the goldens can fail" {
    run -1 "$ROOT/tests/goldens" base-evidence diffuse --temperature 1
    [[ $output == *different* ]]
}

@test "the portable kernels give the same model" {
    TDFOLD_CPU=portable "$ROOT/tests/goldens" base-evidence all --device cpu
    fasta a "$VILLIN" >a.fa
    TDFOLD_CPU=sse9 refused 1 "no instruction set" tdf-encode --model base --device cpu a.fa
}

@test "ESM-2 of another size matches transformers, from whole and from sharded files" {
    needs_python torch transformers safetensors
    random_model small 96 4 4
    tdf-fetch --from small small.safetensors
    fasta a "${UBIQUITIN}X" | tdf-encode --model small.safetensors --keep-esm --precision f32 -o whole.tdf
    oracle esm small small.safetensors whole.tdf shards
    files=$(cd shards && sha256sum config.json ./*.safetensors | awk '{ sub("./", "", $2); printf "%s=%s ", $2, $1 }')
    [ "$(wc -w <<<"$files")" -gt 3 ]
    tdf-inspect --set "language_files=$files" small.safetensors -o sharded.safetensors
    tdf-fetch --from shards sharded.safetensors
    fasta a "${UBIQUITIN}X" | tdf-encode --model sharded.safetensors --keep-esm --precision f32 |
        tdf-inspect --compare whole.tdf --tolerance 1e-5
}

@test "the samplers match diffusers' schedulers" {
    needs_python torch diffusers
    oracle samplers "$BUILD/tests/sample"
}
