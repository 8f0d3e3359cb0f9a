#!/usr/bin/env bats
# The CUDA back end: its own sources on the stand-in of tests/cuda, and on a GPU if there is one.
load common

has_gpu() {
    echo MKVL | tdf-encode --model base --device cuda -o /dev/null 2>/dev/null
}

@test "on a GPU, make check-gpu's checks pass" {
    has_gpu || skip "needs a GPU"
    BUILD=$BUILD "$ROOT/tests/check-gpu" operations goldens language repeats
}

@test "without a GPU, --device cuda is an error and auto is the CPU" {
    ! has_gpu || skip "this machine has a GPU"
    fasta a MKVL >a.fa
    refused 1 "cannot use --device cuda" tdf-predict --model base --device cuda a.fa
    tdf-predict --model base a.fa 2>err | cmp - <(tdf-predict --model base --device cpu a.fa)
    [ ! -s err ]
    [ "$(LD_DEBUG=files tdf-predict --model base a.fa 2>&1 | grep -c cublas)" = 0 ]
}

@test "the real library loads, and a driver that it cannot use is an error or, for auto, a note" {
    [ -e "$BUILD/lib/tdfold/libtdfold-cuda.so" ] || skip "needs the CUDA Toolkit"
    ! has_gpu || skip "this machine has a GPU"
    fasta a MKVL >a.fa # the stand-in plays the driver alone, which the real runtime turns down
    LD_LIBRARY_PATH=$BUILD/tests refused 1 "CUDA failed in starting" tdf-predict --model base --device cuda a.fa
    LD_LIBRARY_PATH=$BUILD/tests refused 0 "using the CPU, not the GPU" tdf-predict --model base a.fa
}

@test "emulated: every operation matches its plain form" {
    emulate
    for kernels in cublas fused; do
        TDFOLD_GPU=$kernels harness --device cuda --length 5
        TDFOLD_GPU=$kernels harness --device cuda --length 35
    done
}

@test "emulated: the fused kernels hold in large tiles and in small ones, and over several runs of keys" {
    emulate
    export TDFOLD_GPU=fused
    for processors in 1 1000; do
        EMULATED_PROCESSORS=$processors harness --device cuda --length 21 triangle- convolution-64 convolution-1 coarse-
    done
    harness --device cuda --length 259 attention-sizes
}

@test "emulated: chains that share the GPU come in order, each as it is alone, past a bad one" {
    emulate
    fasta a MKVL b GSHMAE bad MK-1 c WDEK d MKVLA e CCGG >all.fa
    refused 1 "bad" tdf-predict --model base --steps 1 --threads 3 all.fa
    for chain in "a MKVL" "b GSHMAE" "c WDEK" "d MKVLA" "e CCGG"; do
        fasta "${chain% *}" "${chain#* }" | tdf-predict --model base --steps 1
    done | cmp - out
    grep -v -e bad -e MK-1 all.fa | tdf-encode --model base | tdf-diffuse --steps 1 | tdf-decode | tdf-scl | tdf-fold |
        cmp - out
}

@test "emulated: a convolution that overflows the staging area is taken in parts" {
    emulate
    harness --device cuda --length 243 convolution-128
}

@test "emulated: the goldens hold" {
    emulate
    "$ROOT/tests/goldens" base-evidence all --device cuda
    TDFOLD_GPU=fused "$ROOT/tests/goldens" base-evidence all --device cuda
}

@test "emulated: TDFOLD_GPU chooses the kernels, which are cuBLAS's unless it is set" {
    emulate
    fasta a MKVLA >a.fa
    encode=(tdf-encode --model base --device cuda a.fa)
    "${encode[@]}" -o default.tdf
    TDFOLD_GPU=cublas "${encode[@]}" | cmp - default.tdf
    TDFOLD_GPU=fused "${encode[@]}" -o fused.tdf
    run -1 cmp fused.tdf default.tdf
    tdf-inspect --compare default.tdf --tolerance 1e-2 fused.tdf
    TDFOLD_GPU=fast refused 1 "neither cublas nor fused" "${encode[@]}"
}

@test "emulated: a prediction with a language model is the CPU's, and the pipe's" {
    emulate
    random_model esm
    tdf-fetch --from esm esm.safetensors
    fasta a MKVLAAGIWDE >a.fa
    predict=(tdf-predict --model esm.safetensors a.fa)
    "${predict[@]}" --device cpu --precision f32 --until diffuse -o cpu.tdf
    "${predict[@]}" --device cuda --precision f32 --until diffuse | tdf-inspect --compare cpu.tdf --tolerance 1e-4
    "${predict[@]}" --until diffuse -o gpu.tdf
    tdf-inspect --compare cpu.tdf --tolerance 1e-2 gpu.tdf
    tdf-decode gpu.tdf | tdf-scl | tdf-fold | cmp - <("${predict[@]}" --device cuda:0)
}

@test "emulated: the fusion with an alignment is the CPU's" {
    emulate
    random_model esm
    tdf-fetch --from esm esm.safetensors
    printf '>row\nMKVLAAGIWDE%s\n' {AAAA,CCCC,DDDD,EEEE}{FFFF,GGGG,HHHH} | tdf-msa --depth 1 -o family.tdf
    encode=(tdf-encode --model esm.safetensors --precision f32 family.tdf)
    "${encode[@]}" --device cpu -o plain.tdf
    tdf-inspect --set "fusion_for=$(metadata digest plain.tdf)" "$ROOT/models/fusion.safetensors" -o fusion.safetensors
    export TDFOLD_MODELS=.
    "${encode[@]}" --device cpu -o cpu.tdf
    run -1 tdf-inspect --tensor single --compare cpu.tdf plain.tdf
    "${encode[@]}" --device cuda | tdf-inspect --compare cpu.tdf --tolerance 1e-4
}

@test "emulated: too little memory is that record's error, with the need" {
    emulate
    "$ROOT/tests/speed/chains" 900 6 >two.fa
    EMULATED_MEGABYTES=400 refused 1 "length900: it needs 1." tdf-predict --model base two.fa
    grep -F "of GPU memory" err
    grep -q "id: length6" out
}

@test "emulated: a failure of any call ends the run with its cause, and a GPU that is not there is named" {
    emulate
    fasta a MKVL b MKVL >a.fa
    for call in 1 2 3 4 100 450 900 901 902 903 1300; do
        EMULATED_FAILURE=$call refused 1 "CUDA failed in" tdf-predict --model base --device cuda a.fa
        [ ! -s out ]
    done
    refused 1 "there is no GPU 1" tdf-predict --model base --device cuda:1 a.fa
    EMULATED_GPUS=0 refused 1 "finds no GPU" tdf-predict --model base --device cuda a.fa
}
