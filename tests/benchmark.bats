#!/usr/bin/env bats
# examples/benchmark: the Makefile that folds and scores sets, and the papers' studies.
load structures

# Three short targets. The natives are all one model of villin, which `base` does not reach by itself.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    golden esm2-650m geometry | tdf-scl | tdf-fold >villin.pdb
    mkdir set
    fasta "any header" "$VILLIN" >set/a.fasta
    fasta b "${VILLIN:2}" >set/b.fasta
    fasta c "${VILLIN:0:31}" >set/T1033-D1.fasta
    cp villin.pdb set/a.pdb
    gzip <villin.pdb >set/T1033-D1.pdb.gz
    tdf-geom villin.pdb | tdf-scl | tdf-fold --format cif >set/b.cif
    printf 'id\tcategory\r\na\teasy\r\nb\teasy\r\n' >set/targets.tsv
}

# bench [ARGUMENT]...: runs the Makefile on ./set. What it folded is in ./made.
bench() {
    needs_program gnuplot
    [ -d set ] || cp -r "$BATS_FILE_TMPDIR"/{set,villin.pdb} .
    env -u MAKEFLAGS -u MAKELEVEL PATH="$BUILD/examples:$PATH" \
        make -f "$ROOT/examples/benchmark/Makefile" OUT=work MODEL=base SET=set "$@" >log || return
    awk 'NF == 2' log | sort | xargs >made
}

# summary STUDY RUN COLUMN: for all targets.
summary() {
    awk -F '\t' -v run="$2" 'NR == 1 || $1 == "all targets" && $2 == run' "work/$1/summary.tsv" | field "$3"
}

is_png() {
    for file; do [ "$(head -c 4 "$file" | tail -c 3)" = PNG ] || return; done
}

serve() {
    needs_program python3
    needs_program gemmi
    needs_program curl
    mkdir -p server
    timeout 120 python3 -u -m http.server 0 --bind 127.0.0.1 --directory server >port 2>requests 3>&- &
    SERVER=$!
    for _ in $(seq 100); do [ -s port ] || sleep 0.1; done
    PDB_URL=http://127.0.0.1:$(awk '{ print $6; exit }' port)
    export PDB_URL no_proxy=127.0.0.1
}

teardown() {
    [ -z "${SERVER-}" ] || kill "$SERVER"
}

@test "a benchmark has the tools' own scores, and redoes only what is outdated" {
    bench -j3 benchmark
    is_png work/benchmark/{runs,categories,confidence}.png
    [ "$(field id <work/benchmark/scores.tsv)" = "T1033-D1 a b" ]
    [ "$(field category <work/benchmark/scores.tsv)" = "0-190 easy easy" ]
    [ "$(field tm <work/benchmark/scores.tsv)" = \
        "$(for id in T1033-D1 a b; do tdf-predict --model base set/$id.fasta | tdf-score - set/$id.[pc]* | field tm; done | xargs)" ]

    touch set/*
    bench benchmark
    [ "$(cat made)" = "" ]
    fasta b "${VILLIN:3}" >set/b.fasta
    touch -d 2001-01-01 set/b.fasta
    bench benchmark
    [ "$(cat made)" = "default b geometry b" ]

    cp work/runs/default/a.pdb set/a.pdb
    bench benchmark LONGEST=40 EVERY=2
    [ "$(field id <work/benchmark/scores.tsv)" = "T1033-D1 b" ]
    bench benchmark
    [ "$(cat made)" = "" ]
    [ "$(field tm <work/benchmark/scores.tsv | cut -d ' ' -f 2)" = 1.0000 ]
}

@test "new options, new weights under an old name and a changed file each outdate the models" {
    mkdir own
    cp "$ROOT/models/base.safetensors" own/mine.safetensors
    cp "$BATS_FILE_TMPDIR/villin.pdb" "my template.pdb"
    export TDFOLD_MODELS=own
    again() {
        bench benchmark LONGEST=31 MODEL=mine OPTIONS="$1"
        [ "$(cat made)" = "$2" ]
    }
    again "--steps 1" "options T1033-D1"
    again "--steps 1" ""
    again "--steps=2 --template 'my template.pdb'" "options T1033-D1"
    grep -q "steps: 2" work/runs/options/T1033-D1.pdb
    echo END >>"my template.pdb"
    again "--steps=2 --template 'my template.pdb'" "options T1033-D1"
    tdf-inspect --set "plddt_curve=0 50" "$ROOT/models/base.safetensors" -o own/mine.safetensors
    again "--steps=2 --template 'my template.pdb'" "options T1033-D1"
}

@test "another predictor's models join, with the targets that it has" {
    mkdir "their models" "their models/rival"
    cp "$BATS_FILE_TMPDIR"/set/{a.pdb,b.cif} "their models/rival"
    bench benchmark PEERS="their models/rival" 2>err
    grep -q "has models of 2 of the 3 targets" err
    [ "$(summary benchmark peer-rival tm) $(summary benchmark peer-rival better)" = "1.000 2" ]
    is_png work/benchmark/peers.png
}

@test "the summary's means, correlation and paired test are SciPy's" {
    needs_python scipy
    oracle summary "$ROOT/examples/benchmark/summarise"
}

@test "a set that cannot be used is refused with the cause" {
    needs_program gnuplot
    refused 2 "SET must name a folder" bench benchmark SET=
    refused 2 "there is no folder or list nowhere" bench benchmark SET=nowhere
    refused 2 "T1033-D1 is in both set and set" bench benchmark SET=set:set
    refused 2 "no target has at most 5 residues" bench benchmark LONGEST=5
    refused 2 "take whole numbers" bench benchmark EVERY=half
    refused 2 "needs TEMPLATES" bench study-templates
    refused 2 "none of the targets that this study needs" bench study-embeddings
    fasta d MKVL >set/d.fasta
    refused 2 "has no d.pdb or d.cif" bench benchmark
    fasta d MKVL e MKVL >set/d.fasta
    refused 2 "must hold one sequence" bench benchmark
    mv set/d.fasta 'set/d;e.fasta'
    refused 2 "a name may hold only" bench benchmark
}

@test "a list's entries are downloaded once, and a failed download leaves nothing behind" {
    serve
    gzip <"$BATS_FILE_TMPDIR/set/b.cif" >server/1vil.cif.gz
    printf '\xef\xbb\xbf# two chains\r\n1VIL A # villin\r\n\r\n2vil_A' >list.txt
    refused 2 "2vil could not be fetched" bench benchmark SET=list.txt
    head -c 500 server/1vil.cif.gz >server/2vil.cif.gz
    refused 2 "no whole gzip file for 2vil" bench benchmark SET=list.txt
    cp server/{1,2}vil.cif.gz
    bench benchmark SET=list.txt
    [ "$(field id <work/benchmark/scores.tsv)" = "1vil_A 2vil_A" ]
    [ "$(grep -c 1vil requests)" = 1 ]

    echo 2vil_A >list.txt
    bench benchmark SET=list.txt
    [ "$(field id <work/benchmark/scores.tsv) $(cat made)" = "2vil_A " ]
    echo 1vil_Z >list.txt
    refused 2 "1vil has no polymer chain Z" bench benchmark SET=list.txt
    echo ../1vil_A >list.txt
    refused 2 "is not a PDB id and a chain" bench benchmark SET=list.txt
}

@test "a listed chain has its deposited sequence, and that chain alone as its native" {
    needs_python gemmi
    shared_files
    serve
    for id in 4ZHL 1k6p 1A8O; do gzip <files/structures/$id.cif >"server/${id,,}.cif.gz"; done
    printf '%s\n' 4zhl_P 4zhl_U 1k6p_B 1a8o_A >list.txt
    "$ROOT/examples/benchmark/download" list.txt made
    for id in $(<list.txt); do
        tdf-chains --min-length 4 "made/$id.cif" | tdf-inspect --compare <(tdf-chains --min-length 4 --chain "${id#*_}" "server/${id%_*}.cif.gz")
        [ "$(metadata sequence "made/$id.fasta")" = "$("$PYTHON" -c 'import gemmi, sys
entry = gemmi.read_structure(sys.argv[1])
entity = entry.get_entity_of(entry[0][sys.argv[2]].get_polymer())
print("".join(gemmi.find_tabulated_residue(name).one_letter_code for name in entity.full_sequence).upper())' \
            "server/${id%_*}.cif.gz" "${id#*_}")" ]
    done
}

@test "every study runs, and the right geometry or template wins" {
    cp -r "$BATS_FILE_TMPDIR"/{set,villin.pdb} .
    rm set/b.*
    tdf-chains villin.pdb >library.tdf
    fasta a "$VILLIN" mutant "${VILLIN_MUTANT%X}" >set/a.a3m
    bench -j2 study-{viral,geometry,cost,samplers,confidence,ablations,embeddings,templates,template-count,decoys} \
        TEMPLATES=library.tdf SCHEDULES="0-1 1-2" LENGTHS="10 20" SAMPLES=2 DECOYS=2
    is_png work/{geometry,templates,embeddings}/versus.png work/{templates,embeddings,embeddings/templates}/gain.png \
        work/{cost/cost,samplers/samplers,confidence/confidence,ablations/runs,template-count/runs,decoys/decoys}.png
    [ "$(field quoted_tdfold <work/viral/table.tsv)" = 0.94 ]
    [ "$(field length <work/cost/cost.tsv)" = "10 20" ]
    grep -q "sampler: unipc" work/runs/unipc-1-2/a.pdb
    [ "$(grep -c '^END ' work/runs/samples-2/a.pdb)" = 2 ]
    for run in searched templates-5 native; do
        holds "$(summary geometry $run lddt) > $(summary geometry default lddt) + 5"
    done
    holds "$(summary templates template tm) > 0.8"
    holds "$(summary templates structural gain) > 0.05"
}

@test "a native's geometry embeds as the native with no network, and never as its mirror image" {
    cp "$BATS_FILE_TMPDIR/villin.pdb" .
    awk '/^ATOM/ { printf "%s%8.3f%s\n", substr($0, 1, 30), -substr($0, 31, 8), substr($0, 39) }' villin.pdb >mirror.pdb
    for native in villin.pdb mirror.pdb; do
        holds "$(tdf-geom $native | "$BUILD/examples/embed-geometry" | tdf-score - $native | field rmsd) < 1"
    done
}

@test "the LoRA study trains both ways, clear of the targets, and only once" {
    fasta ubiquitin "${UBIQUITIN:0:24}" villin "$VILLIN" | tdf-predict --model base | tdf-chains >chains.tdf
    bench study-lora LONGEST=31 TRAINING=chains.tdf TRAIN_OPTIONS="--steps 2 --batch 1"
    [ "$(field run <work/lora/scores.tsv)" = "scratch lora default" ]
    grep -qx "${VILLIN:0:31}" work/training/targets.fa
    [ "$(grep -h ' digest:' work/runs/{scratch,lora,default}/T1033-D1.pdb | sort -u | wc -l)" = 3 ]
    bench study-lora LONGEST=31 TRAINING=chains.tdf TRAIN_OPTIONS="--steps 2 --batch 1"
    [ "$(cat made)" = "" ]
}
