#!/usr/bin/env bats
# tdf-fetch, and what the tools say of missing and damaged models.
load common

small_model() {
    export HF_HOME=$PWD/hf HF_ENDPOINT=file://$PWD/nowhere
    unset HF_HUB_CACHE HUGGINGFACE_HUB_CACHE
    random_model esm
    fasta a "$VILLIN" >a.fa
}

serve() {
    needs_program python3
    rm -f port requests
    timeout 60 python3 "$ROOT/tests/oracles/hub.py" esm "$1" >/dev/null 2>&1 3>&- &
    SERVERS+=($!)
    for _ in $(seq 100); do [ -s port ] || sleep 0.1; done
    HF_ENDPOINT=http://127.0.0.1:$(cat port)
    export no_proxy=127.0.0.1
}

teardown() {
    [ -z "${SERVERS[*]}" ] || kill "${SERVERS[@]}"
}

encode() {
    tdf-encode --model esm.safetensors --device cpu a.fa "$@"
}

@test "a language model that is missing is an error that names the command" {
    fasta a "$VILLIN" b "$VILLIN" >a.fa
    refused 1 "Run: tdf-fetch esm2-650m" tdf-predict a.fa
    [ ! -s out ]
    [ "$(wc -l <err)" = 1 ]
    tdf-fetch base
}

@test "it downloads once, from HF_ENDPOINT" {
    small_model
    serve good
    tdf-fetch esm.safetensors
    tdf-fetch esm.safetensors
    [ "$(xargs <requests)" = "config.json 0 model.safetensors 0" ]
    encode -o mixed.tdf
    encode --precision f32 | tdf-inspect --compare mixed.tdf --tolerance 0.03
}

@test "a download that breaks off goes on from there" {
    small_model
    serve breaks
    tdf-fetch esm.safetensors
    grep -x "model.safetensors 300000" requests
    cmp cache/*/model.safetensors esm/model.safetensors
}

@test "a part from an earlier run is resumed, or replaced if it is bad or the server cannot resume" {
    small_model
    refused 1 "the download failed" tdf-fetch esm.safetensors
    part=$(echo cache/*)/model.safetensors.part
    for attempt in "good esm/model.safetensors" "good /dev/zero" "no-ranges esm/model.safetensors"; do
        rm -f cache/*/*
        head -c 5000 "${attempt#* }" >"$part"
        serve "${attempt% *}"
        tdf-fetch esm.safetensors
        cmp cache/*/model.safetensors esm/model.safetensors
        [ "${attempt% *}" != good ] || grep -x "model.safetensors 5000" requests
    done
}

@test "a wrong checksum leaves nothing to use" {
    small_model
    serve corrupt
    refused 1 "checksum" tdf-fetch esm.safetensors
    [ -z "$(ls cache/*)" ]
    flip esm/model.safetensors 99999
    refused 1 "esm/model.safetensors is damaged" tdf-fetch --from esm esm.safetensors
    refused 1 "cannot read nowhere/" tdf-fetch --from nowhere esm.safetensors
    refused 1 "tdf-fetch" encode
}

@test "it takes the files from a Hugging Face cache without the network" {
    small_model
    mkdir -p hf/hub/models--tests--random/snapshots
    mv esm hf/hub/models--tests--random/snapshots/0123abcd
    tdf-fetch --cache "other cache" esm.safetensors
    encode --cache "other cache" -o a.tdf
    refused 1 "has not been fetched" encode
}

@test "damage to a fetched file is noticed, and tdf-fetch repairs it" {
    small_model
    serve good
    tdf-fetch esm.safetensors
    encode -o before.tdf
    touch cache/*/*
    encode --precision f32 -o /dev/null
    flip cache/*/prepared* 99999
    refused 1 "is damaged. Run: tdf-fetch" encode
    flip cache/*/model.safetensors 99999
    refused 1 "are damaged. Run: tdf-fetch" encode --precision f32
    tdf-fetch esm.safetensors
    encode | cmp - before.tdf
    truncate -s 99999 cache/*/prepared*
    refused 1 "cut short" encode
}

@test "a model's metadata cannot name a file outside the cache" {
    small_model
    tdf-inspect --set "language_files=../escape=$(printf '0%.0s' {1..64})" esm.safetensors -o bad.safetensors
    refused 1 "lacks a valid 'language'" tdf-fetch bad.safetensors
}

@test "a missing, empty, cut, changed or wrong model is named" {
    fasta a "$VILLIN" >a.fa
    refused 1 "no model named 'esm3'" tdf-predict --model esm3 a.fa
    refused 1 "cannot read gone.safetensors" tdf-predict --model gone.safetensors a.fa
    : >empty.safetensors
    refused 1 "empty.safetensors: it is empty" tdf-predict --model empty.safetensors a.fa
    head -c 100000 "$ROOT/models/base.safetensors" >cut.safetensors
    refused 1 "cut.safetensors: it is cut short" tdf-predict --model cut.safetensors a.fa
    cp "$ROOT/models/base.safetensors" changed.safetensors
    flip changed.safetensors 9000000
    refused 1 "changed.safetensors is damaged" tdf-predict --model changed.safetensors a.fa
    refused 1 "a.fa: it is not a safetensors file" tdf-predict --model ./a.fa a.fa
    refused 1 "folder.safetensors: it has no tensor 'generator." tdf-predict --model folder a.fa
}

@test "weights whose sizes do not fit together are refused before any work" {
    fasta a "$VILLIN" >a.fa
    first=generator.unet.down.0.0.conv.weight second=generator.unet.down.1.0.conv.weight
    tdf-inspect --rename $first=$second --rename $second=$first "$ROOT/models/base.safetensors" -o odd.safetensors
    refused 1 "do not fit" tdf-predict --model odd.safetensors a.fa
}

@test "make demo's script falls back on base where the hub cannot be reached, and says so" {
    small_model
    run -0 "$ROOT/scripts/demo" demo
    [[ $output == *"shows the model 'base'"* ]]
    grep -q "model: base" demo/ubiquitin.pdb
    [ -s demo/maps/ubiquitin.dist.png ]
}

@test "a failed write is an error with its cause, and the next run finishes" {
    small_model
    serve good
    refused 1 "File too large" with_file_limit 100 tdf-fetch esm.safetensors
    refused 1 "tdf-fetch" encode
    tdf-fetch esm.safetensors
    encode -o done.tdf
}
