#!/usr/bin/env bats
# tdf-train. Each operation's gradient is in operations.bats.
load common

TINY=(--size "widths=8,12" --size "depths=1,1" --size single=16 --size pair=8 --size encoder-layers=1 --size node=16
    --size edge=8 --size atom=8 --size blocks=1 --size graph-layers=1 --size egnn-layers=2)
TRP_CAGE=NLYIQWLKDGGPSSGRPPPS

# Structures to learn from: three of one family, and two others.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    fasta v1 "$VILLIN" v2 "${VILLIN/DFK/EFR}" v3 "${VILLIN/AFA/EFS}" u "${UBIQUITIN::40}" t "$TRP_CAGE" |
        tdf-predict --model base --outdir natives
    tdf-chains natives/*.pdb -o chains.tdf
    tdf-train chains.tdf --model base --fresh generator,folder "${TINY[@]}" --steps 2 --batch 2 -o tiny.safetensors
    if "$PYTHON" -c 'import diffusers, peft, transformers' 2>/dev/null; then
        oracle stable_training make sd
    fi
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export TDFOLD_CACHE=$BATS_TEST_TMPDIR/cache
    set -o pipefail
    cp "$BATS_FILE_TMPDIR"/{chains.tdf,tiny.safetensors} .
    fasta a "$VILLIN" >a.fa
}

tiny() {
    tdf-train chains.tdf --model ./tiny.safetensors --batch 2 "$@"
}

# falls LOG SET COLUMN SHARE: the last value is below that share of the first.
falls() {
    cat "$1"
    awk -F '\t' -v set="$2" -v name="$3" -v share="$4" 'NR == 1 { for (k = 1; k <= NF; k++) if ($k == name) column = k }
        $4 == set { last = $column; if (!rows++) first = last } END { exit !(column && rows > 1 && last < share * first) }' "$1"
}

# changed A B: the networks whose tensors differ.
changed() {
    { tdf-inspect --compare "$1" "$2" || true; } | awk -F '\t' '$NF ~ /different/' | grep -oE '(generator|adapter|folder)\.' | sort -u | xargs
}

too_slow_for_asan() {
    [[ $BUILD != *sanitized* ]] || skip "takes minutes under ASan; the other tests reach the same code"
}

with_language() {
    random_model small
    tdf-fetch --from small small.safetensors
}

with_stable() {
    [ -d "$BATS_FILE_TMPDIR/sd" ] || skip "needs Python with diffusers, peft and transformers"
    cp -r "$BATS_FILE_TMPDIR/sd" sd
}

@test "the losses, the gradients and the optimiser's step match the reference's trainer" {
    too_slow_for_asan
    needs_shared reference
    needs_python torch safetensors
    step=("$BUILD/tests/pair-gradients" chains.tdf --crop 24 --lengths 24-99 --batch 6 --rate 1e-3 --precision f32 -o step.tdf)
    "${step[@]}" --model base --seed 1
    oracle gradients "$SHARED/reference" step.tdf 1e-3 1e-3
    with_language
    "${step[@]}" --model ./small.safetensors --seed 2
    oracle gradients "$SHARED/reference" step.tdf 1e-3 1e-3 small
}

@test "networks of other sizes learn from nothing, and then predict what they learnt" {
    too_slow_for_asan
    tiny --validate chains.tdf --rate 1e-2 --steps 150 --every 50 --log log.tsv -o learnt.safetensors
    for loss in generator trace frames peptide residue; do falls log.tsv validation $loss 0.8; done
    falls log.tsv validation scl 0.97
    for model in tiny learnt; do
        tdf-predict --model ./$model.safetensors a.fa | tdf-score - "$BATS_FILE_TMPDIR/natives/v1.pdb" |
            awk -F '\t' 'NR == 2 { print $4 }'
    done | xargs | awk '{ print; exit !($2 > $1 + 0.1) }'
    [ ! -e learnt.safetensors.checkpoint ]
}

@test "a killed run, a stopped one and one on other threads all give the same bytes" {
    steps=60
    [[ $BUILD != *sanitized* ]] || steps=10
    tiny --steps $steps --every 5 --threads 1 -o whole.safetensors
    tiny --steps $steps --minutes 0.001 --threads 3 -o stopped.safetensors 2>err
    grep "the time is up" err
    refused 1 "other chains, weights or options" tiny --steps 61 -o stopped.safetensors
    tiny --steps $steps --threads 2 -o stopped.safetensors
    cmp whole.safetensors stopped.safetensors
    tdf-train chains.tdf --model ./tiny.safetensors --batch 2 --steps $steps --every 1 --log log.tsv -o killed.safetensors &
    eventually grep -q '^3' log.tsv
    kill -9 $!
    wait $! || true
    [ ! -e killed.safetensors ]
    tiny --steps $steps --every 1 --log log.tsv -o killed.safetensors 2>err
    grep "resuming from step [1-9]" err
    cmp whole.safetensors killed.safetensors
    [ "$(tail -n +2 log.tsv | cut -f 1 | xargs)" = "$(seq $steps | xargs)" ]
}

@test "what is frozen stays as it was, and a result is not overwritten unasked" {
    tiny --train folder --steps 2 -o out.safetensors
    [ "$(changed tiny.safetensors out.safetensors)" = folder. ]
    refused 1 "is there already" tiny --train generator --steps 2 -o out.safetensors
    tiny --train generator --minutes 0.002 --overwrite -o out.safetensors
    [ "$(changed tiny.safetensors out.safetensors)" = generator. ]
}

@test "a fresh adapter warms up, from kept features too, and an old one starts as it is" {
    with_language
    warm=(tiny --language ./small.safetensors --size adapter=24 --warm-up --validate chains.tdf --steps 100)
    "${warm[@]}" --features kept --log log.tsv -o first.safetensors
    falls log.tsv validation contacts 0.85
    [ "$(find kept -type f | wc -l)" = 5 ]
    "${warm[@]}" --features kept -o second.safetensors
    cmp first.safetensors second.safetensors
    "${warm[@]}" --log plain.tsv -o third.safetensors
    paste log.tsv plain.tsv | awk 'NR > 1 && ($5 - $11) ^ 2 > 1e-3 { exit 1 }'
    tdf-train chains.tdf --model ./first.safetensors --rate 1e-9 --steps 1 -o same.safetensors
    tdf-inspect --compare first.safetensors --tolerance 1e-3 --tensor adapter.maps.weight --tensor adapter.state.bias same.safetensors
    tdf-predict --model ./same.safetensors a.fa | grep -c ^ATOM
}

@test "each LoRA learns, and --lora gives the model that training saw" {
    with_language
    tiny --language ./small.safetensors --rate 1e-2 --steps 30 -o model.safetensors
    tdf-predict --model ./model.safetensors --until diffuse a.fa -o plain.tdf
    for part in unet-lora text-lora; do
        tdf-train chains.tdf --model ./model.safetensors --train $part --validate chains.tdf --rate 1e-2 --batch 2 --steps 30 \
            --log log.tsv -o $part.safetensors
        falls log.tsv validation generator 0.998
        adapted=(tdf-predict --model ./model.safetensors --lora "$part.safetensors" --until diffuse a.fa)
        "${adapted[@]}" --precision f32 -o exact.tdf
        "${adapted[@]}" | tdf-inspect --compare exact.tdf --tolerance 0.06
        run -1 tdf-inspect --compare exact.tdf --tolerance 0.06 plain.tdf
    done
    refused 1 "a layer that this model has not" tdf-encode --model base --lora text-lora.safetensors a.fa
}

@test "chains are clustered, held out, and dropped if they resemble a test sequence" {
    tiny --steps 1 -o 1.safetensors 2>&1 | grep "5 chains in 3 clusters; 0 are for validation, and 0 excluded"
    tiny --steps 1 --hold-out 2 --lengths 30-50 -o 2.safetensors 2>err && false
    grep "of 2 clusters, too few" err
    tiny --steps 1 --hold-out 1 --lengths 30-50 -o 2.safetensors 2>&1 | grep -E "on [24] chains in 1 clusters; 1 are for"
    fasta test "GSHM${VILLIN/VFGM/IYGL}EEE" tag "${UBIQUITIN::14}${UBIQUITIN:40}" >test.fa
    tiny --steps 1 --exclude test.fa -o 3.safetensors 2>&1 | grep "2 chains in 2 clusters; 0 are for validation, and 3 excluded"
}

@test "a chain's missing residues are not taught as a bond" {
    awk '!/^ATOM/ || $6 < 15 || $6 > 22' "$BATS_FILE_TMPDIR/natives/u.pdb" | grep -v ^SEQRES >gapped.pdb
    tdf-chains gapped.pdb | tdf-train --model ./tiny.safetensors --lengths 40-40 --steps 1 -o out.safetensors
}

@test "bad input and wrong usage are refused with the cause" {
    refused 2 "--steps or --minutes" tiny -o out
    refused 2 "name the result" tiny --steps 1
    refused 2 "--train takes" tiny --steps 1 --train generator,nose -o out
    refused 2 "--size takes" tiny --steps 1 --fresh generator --size widths=8,16 -o out
    refused 2 "a run of their own" tiny --steps 1 --train folder,unet-lora -o out
    refused 1 "has no language model" tiny --steps 1 --train adapter -o out
    refused 1 "among those of --train" tiny --steps 1 --fresh folder --train generator -o out
    refused 1 "tdf-chains makes" tdf-train a.fa --model base --steps 1 -o out
    refused 1 "Run: tdf-fetch" tdf-train chains.tdf --steps 1 -o out
    refused 1 "no chain has from 90" tiny --steps 1 --lengths 90-99 -o out
    head -c 3000 chains.tdf >cut.tdf
    refused 1 "cut.tdf" tdf-train cut.tdf --model base --steps 1 -o out
    refused 1 "a.fa" tiny --steps 1000000 -o a.fa/out
}

@test "emulated: CUDA gives the CPU's losses and gradients" {
    emulate
    cp "$BUILD/tests/pair-gradients" emulated/bin
    step=(pair-gradients chains.tdf --model ./tiny.safetensors --crop 12 --batch 2 --precision f32)
    "${step[@]}" --device cpu -o cpu.tdf
    "${step[@]}" --device cuda -o cuda.tdf
    mapfile -t tensors < <(printf -- '--tensor=gradient/%s.weight\n' generator.{encoder.residue,unet.down.0.0.conv} \
        folder.{scl.blocks.0.conv_sym,fold.layers.0.edge})
    tdf-inspect --compare cpu.tdf --tolerance 1e-3 "${tensors[@]}" --tensor after/generator.unet.inputs.weight cuda.tdf
}

@test "Stable Diffusion's two losses and their gradients match transformers' and diffusers'" {
    with_stable
    step=("$BUILD/tests/stable-gradients" chains.tdf --model ./sd --precision f32 -o step.tdf)
    "${step[@]}" --train text-lora --clip sd/clip --batch 4
    oracle stable_training losses sd step.tdf
    "${step[@]}" --train unet-lora --lora text=none --batch 2
    oracle stable_training losses sd step.tdf
}

@test "Stable Diffusion's LoRAs load in peft and diffusers, and the model's own files are left alone" {
    with_stable
    train=(tdf-train chains.tdf --batch 2 --steps 3 --rate 1e-2)
    refused 1 "needs --clip" "${train[@]}" --model ./sd --train text-lora -o sd
    "${train[@]}" --model ./sd --train text-lora --clip sd/clip -o sd
    "${train[@]}" --model ./sd --train unet-lora -o own
    oracle stable_training load own
    cp -rL sd before
    refused 1 "is there already" "${train[@]}" --model ./own --train vae -o own
    "${train[@]}" --model ./own --train vae --steps 40 --every 20 --log log.tsv --overwrite -o own
    falls log.tsv training pixels 0.9
    diff -r sd before
    tdf-predict --model ./own --steps 2 a.fa | grep -c ^ATOM
}

@test "a cut stream, a failed write and a closed log each end a run with the cause, and leave no result" {
    head -c -9 chains.tdf | refused 1 "stdin" tdf-train --model ./tiny.safetensors --steps 1 -o new.safetensors
    refused 1 "/dev/full: No space left on device" tiny --steps 1 --log /dev/full -o new.safetensors
    refused 1 "File too large" with_file_limit 1 tiny --steps 1 -o new.safetensors
    run -141 timeout 60 env --default-signal=PIPE bash -o pipefail -c \
        'tdf-train chains.tdf --model ./tiny.safetensors --steps 100000 --every 1 --log /dev/stdout -o piped.safetensors | head -1'
    [ ! -e new.safetensors ]
    [ ! -e piped.safetensors ]
}
