#!/usr/bin/env bats
# The five tools and tdf-predict, on good input.
load common

rest_of_pipe() {
    tdf-decode "$@" | tdf-scl | tdf-fold
}

@test "the pipe, tdf-predict and a second run write the same bytes, with any number of threads" {
    fasta a "$VILLIN" b MKVL c "${UBIQUITIN:0:49}" >three.fa
    tdf-encode --model base three.fa | tdf-diffuse | rest_of_pipe --png piped >piped.pdb
    [ "$(grep -c '^END' piped.pdb)" = 3 ]
    for threads in 1 2 3; do
        tdf-predict --model base --threads $threads --png "maps$threads" three.fa | cmp - piped.pdb
        diff -r piped "maps$threads"
    done
    tdf-predict --model base --until scl three.fa | cmp - <(tdf-encode --model base three.fa | tdf-diffuse | tdf-decode | tdf-scl)
}

@test "the default model folds ubiquitin with confidence, the same in the pipe" {
    needs_language
    tdf-encode "$ROOT/examples/ubiquitin.fa" | tdf-diffuse | rest_of_pipe >piped.pdb
    tdf-predict "$ROOT/examples/ubiquitin.fa" | cmp - piped.pdb
    awk '/mean pLDDT:/ { confident = $5 > 80 } END { exit !confident }' piped.pdb
}

@test "the default model reaches the reference's TM-score on short CAMEO targets" {
    needs_language
    needs_shared data/cameo2022.tar.xz
    needs_program TMscore
    awk 'NR > 1 && $2 > 55 && $2 < 90' "$GOLDEN/cameo.tsv" >chosen.tsv
    awk '{ print "cameo2022/" $1 ".fasta"; print "cameo2022/" $1 ".pdb" }' chosen.tsv | xargs tar -xf "$SHARED/data/cameo2022.tar.xz"
    tdf-predict --outdir models cameo2022/*.fasta
    ours=$("$ROOT/scripts/accuracy" cameo2022 models | awk '$1 == "all" { print $3 }')
    awk -v ours="$ours" '{ sum += $3 } END { print ours, sum / NR; exit !(NR >= 5 && ours > sum / NR - 0.02) }' chosen.tsv
}

@test "a record's result does not depend on the records around it" {
    fasta long "$UBIQUITIN" a "$VILLIN" | tdf-predict --model base --temperature 1 --steps 2 --outdir both
    fasta a "$VILLIN" | tdf-predict --model base --temperature 1 --steps 2 | cmp - both/a.pdb
}

@test "gemmi, Pillow and safetensors read what is written" {
    needs_python gemmi PIL safetensors
    fasta a "${VILLIN}XG" | tdf-predict --model base --until decode --png maps -o a.tdf
    tdf-predict a.tdf -o a.pdb
    tdf-predict a.tdf --format stream -o frames.tdf
    oracle outputs a.tdf maps/a a.pdb frames.tdf
}

@test "mkdssp finds villin's helices" {
    needs_program mkdssp
    golden esm2-650m geometry | tdf-scl | tdf-fold >a.pdb
    mkdssp --output-format dssp a.pdb a.dssp
    [ "$(sed '1,/#  RESIDUE/d' a.dssp | cut -c 17 | grep -c H)" -ge 12 ]
}

@test "samples follow the seed, and the best is ID.pdb" {
    fasta a "${VILLIN:0:20}" >a.fa
    options=(--samples 3 --steps 3 --seed 5)
    tdf-predict --model base "${options[@]}" --outdir models --png maps a.fa
    tdf-encode --model base a.fa | tdf-diffuse "${options[@]}" | tee latents.tdf | rest_of_pipe >piped.pdb
    cat models/a.pdb models/a.rank2.pdb models/a.rank3.pdb | cmp - piped.pdb
    [ "$(metadata sample latents.tdf)" = "1 2 3" ]
    [ "$(metadata temperature latents.tdf)" = "1 1 1" ]
    [ "$(cksum maps/a.sample[123].sharpness.png | cut -d ' ' -f 1 | sort -u | wc -l)" = 3 ]
    tdf-inspect --sample 1 --select latents.tdf -o first.tdf
    tdf-predict --model base --until diffuse --temperature 1 --steps 3 --seed 5 a.fa | tdf-inspect --compare first.tdf
    tdf-predict --model base --until diffuse --temperature 1 --steps 3 --seed 6 a.fa -o other.tdf
    refused 1 differ tdf-inspect --compare first.tdf other.tdf
}

@test "steps and samplers change the latent, and are recorded" {
    fasta a "${VILLIN:0:12}" | tdf-encode --model base >a.tdf
    for sampler in ddim dpm unipc; do
        tdf-diffuse --sampler $sampler --temperature 0.5 a.tdf -o $sampler.tdf
        [ "$(metadata sampler $sampler.tdf) $(metadata steps $sampler.tdf)" = "$sampler 10" ]
    done
    refused 1 differ tdf-inspect --compare ddim.tdf dpm.tdf
    refused 1 differ tdf-inspect --compare dpm.tdf unipc.tdf
    [ "$(tdf-diffuse a.tdf | metadata steps)" = 3 ]
}

@test "--range keeps the residues' numbers, and crops evidence" {
    fasta a "$UBIQUITIN" | tdf-predict --model base --range 11-30 >part.pdb
    [ "$(awk '/^ATOM/ && $3 == "CA" { print $6 }' part.pdb | xargs)" = "$(seq 11 30 | xargs)" ]
    fasta a "${UBIQUITIN:10:20}" | tdf-predict --model base | grep ^ATOM | cut -c 28- | cmp - <(grep ^ATOM part.pdb | cut -c 28-)
    golden base-evidence sequence >evidence.tdf
    tdf-encode evidence.tdf -o whole.tdf
    tdf-encode --range 1-37 evidence.tdf | tdf-inspect --compare whole.tdf
    tdf-encode --range 5-24 evidence.tdf | tdf-inspect | grep -F "pair F32 [20, 20, 32]"
    refused 1 "passes the end of its 37 residues" tdf-encode --range 30-40 evidence.tdf
}

@test "--sequence puts each sequence on the geometry" {
    golden base geometry >geometry.tdf
    fasta same "${VILLIN}X" mutant "W${VILLIN:1}X" short MKVL gapped MK-VL last "${VILLIN}X" >mutants.fa
    refused 1 "short: it has 4 residues, but the geometry of base has 37" tdf-scl --sequence mutants.fa geometry.tdf
    mv out features.tdf
    [ "$(metadata kind features.tdf)" = "features features error error features" ]
    tdf-scl geometry.tdf -o own.tdf
    tdf-inspect --id same --select features.tdf | tdf-inspect --compare own.tdf
    tdf-inspect --id mutant --select features.tdf | tdf-fold >mutant.pdb
    grep -q "CA  TRP A   1" mutant.pdb
}

@test "a model is found by path and in TDFOLD_MODELS, and later tools follow the record" {
    mkdir own
    cp "$ROOT/models/base.safetensors" own/mine.safetensors
    fasta a MKVLAAGIW >a.fa
    tdf-predict --model base a.fa | grep ^ATOM >expected
    tdf-encode --model own/mine.safetensors a.fa | (cd / && tdf-diffuse | rest_of_pipe) | grep ^ATOM | cmp - expected
    TDFOLD_MODELS=own tdf-predict --model mine a.fa | grep ^ATOM | cmp - expected
}

@test "a tool shows its usage, and its manual names every option" {
    for path in "$BUILD"/bin/*; do
        tool=$(basename "$path")
        "$tool" --version | grep -E "^$tool \(TDFold\) [0-9]"
        "$tool" --help >help
        grep -q "^Example:" help
        pages=("$ROOT/man/$tool.1" "$ROOT/man/tdfold.7")
        [ "$tool" != tdf-predict ] || pages+=("$ROOT"/man/tdf-{encode,diffuse,decode,fold,thread}.1)
        while read -r option; do
            grep -qE "Fl -${option#--}( |$)" "${pages[@]}" || { echo "$tool.1 lacks $option" && false; }
        done < <(grep -oE '^  (-., |    )--[a-z0-9-]+' help | cut -c 7-)
        refused 2 "unknown option --frobnicate" "$tool" --frobnicate
    done
}

@test "threads wait briefly, so that the tools of a pipe can share the cores" {
    unset OMP_WAIT_POLICY GOMP_SPINCOUNT KMP_BLOCKTIME
    fasta a MKVL | OMP_DISPLAY_ENV=verbose tdf-encode --model base 2>&1 >a.tdf | grep -E "GOMP_SPINCOUNT = '3000'|KMP_BLOCKTIME='0"
}
