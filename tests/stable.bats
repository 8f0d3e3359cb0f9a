#!/usr/bin/env bats
# The paper's generator, on a tiny Stable Diffusion with random weights, and LoRAs on our own.
load common

setup_file() {
    if "$PYTHON" -c 'import diffusers, peft, transformers' 2>/dev/null; then
        oracle stable_model "$BATS_FILE_TMPDIR/sd" tiny
    fi
}

tiny() {
    [ -d "$BATS_FILE_TMPDIR/sd" ] || skip "needs Python with diffusers, peft and transformers"
    cp -r "$BATS_FILE_TMPDIR/sd" sd
    fasta a MKVLAAGIWDE >a.fa
}

@test "each stage, each sampler and the ablations match diffusers, transformers and peft" {
    tiny
    oracle stable sd 4 --device cpu
}

@test "the pipe and tdf-predict write the same model, and the record carries the LoRAs" {
    tiny
    mv sd/lora/phi other
    tdf-encode --model sd/ --lora phi=other --lora text=none a.fa | tee a.tdf | (cd / && tdf-diffuse --steps 3) | tee latent.tdf |
        tdf-decode --png maps | tdf-scl | tdf-fold >piped.pdb
    tdf-predict --model ./sd --lora phi=other --lora text=none --steps 3 --threads 3 a.fa | cmp - piped.pdb
    [ "$(metadata sampler latent.tdf) $(metadata guidance latent.tdf) $(metadata temperature latent.tdf)" = "dpm 7.5 1" ]
    tdf-inspect latent.tdf | grep -F "latent F32 [4, 4, 12, 12]"
    [ -s maps/a.theta.png ]
    refused 1 "made with other weights" tdf-diffuse --lora phi=none --lora text=none a.tdf
    refused 1 "made with other weights" tdf-diffuse --model base a.tdf
}

@test "rounded products stay close to exact ones" {
    tiny
    tdf-predict --model sd/ --steps 3 --until diffuse --precision f32 a.fa -o exact.tdf
    tdf-predict --model sd/ --steps 3 --until diffuse a.fa | tdf-inspect --compare exact.tdf --tolerance 0.02
}

@test "emulated: CUDA gives the CPU's images" {
    tiny
    emulate
    echo '{"image_size": 8}' >sd/tdfold.json
    predict=(tdf-predict --model sd/ --steps 2 --until decode --precision f32 a.fa)
    "${predict[@]}" --device cpu -o cpu.tdf
    "${predict[@]}" --device cuda | tdf-inspect --tensor images --compare cpu.tdf --tolerance 1e-3
}

@test "noisy images in either convention fold to their structure, and in the wrong one do not" {
    tiny
    golden esm2-650m geometry | tdf-scl | tdf-fold >villin.pdb
    for bins in authors paper; do
        echo "{\"image_size\": 24, \"bins\": \"$bins\"}" >sd/tdfold.json
        PYTHON=$PYTHON "$ROOT/tests/accuracy/painted" sd/ 10 villin.pdb | awk '{ print; good = $6 > 0.85 } END { exit !good }'
    done
    tdf-geom villin.pdb -o native.tdf
    oracle draw_maps paper 0 native.tdf | tdf-decode --model sd/ >clean.tdf
    tdf-inspect --tensor dist --tensor omega --tensor theta --tensor phi --compare native.tdf clean.tdf
    oracle draw_maps authors 0 native.tdf | tdf-decode --model sd/ >wrong.tdf
    refused 1 differ tdf-inspect --tensor theta --tolerance 0.5 --compare native.tdf wrong.tdf
}

@test "what the folder lacks, or has that we cannot run, is named" {
    tiny
    refused 1 "cannot use templates" tdf-encode --model sd/ <(golden base-evidence sequence)
    refused 1 "must be a diffusers checkpoint" tdf-encode --model sd/unet a.fa
    refused 1 "--lora takes text, dist" tdf-encode --model sd/ --lora sd/lora/dist a.fa
    refused 1 "is for a layer that this model has not" tdf-encode --model sd/ --lora text=sd/lora/dist a.fa
    refused 1 "the noise must be [4, 12, 12]" tdf-predict --model sd/ a.fa \
        --noise "$(tdf-inspect --tensor plddt --select "$GOLDEN/base.safetensors" -o odd.tdf && echo odd.tdf)"
    refused 1 "are for Stable Diffusion" tdf-predict --model base --guidance 3 a.fa
    rm -r sd/lora/omega
    refused 1 "give --lora omega=none" tdf-encode --model sd/ a.fa
    sed -i 's/"act_fn": "silu"/"act_fn": "relu"/' sd/vae/config.json
    refused 1 "its 'act_fn' is not that of Stable Diffusion" tdf-encode --model sd/ a.fa
    truncate -s 99999 sd/unet/*.safetensors
    refused 1 "cut short" tdf-encode --model sd/ a.fa
}

@test "a LoRA on our own generator equals weights that NumPy merged" {
    needs_python numpy safetensors
    "$PYTHON" -c 'import sys, numpy, safetensors.numpy as s
weights, random, lora = s.load_file(sys.argv[1]), numpy.random.default_rng(0), {}
for name in ("generator.encoder.outer", "generator.unet.down.1.0.conv"):
    base = weights[name + ".weight"]
    a, b = (0.2 * random.standard_normal(shape, "f") for shape in ((2, *base.shape[1:]), (len(base), 2)))
    lora |= {name + ".lora_A.weight": a, name + ".lora_B.weight": b}
    weights[name + ".weight"] = base + numpy.tensordot(b, a, 1)
s.save_file(lora, "lora.safetensors")
s.save_file(weights, "merged.safetensors")' "$ROOT/models/base.safetensors"
    fasta a "$VILLIN" >a.fa
    tdf-predict --model merged.safetensors --precision f32 --until diffuse a.fa -o merged.tdf
    tdf-encode --model base --lora lora.safetensors --precision f32 a.fa | tdf-diffuse --precision f32 |
        tdf-inspect --compare merged.tdf --tolerance 1e-4
    tdf-predict --model base --until diffuse a.fa -o plain.tdf
    refused 1 differ tdf-inspect --compare merged.tdf --tolerance 1e-2 plain.tdf
}

@test "the benchmark's stamp takes a Stable Diffusion folder" {
    tiny
    COMMAND="tdf-predict --model sd/ a.fa" "$ROOT/examples/benchmark/stamp" run/stamp
    [ -s run/stamp ]
}
