#!/usr/bin/env bats
# Relaxation, decoys, the models' files, and their confidence.
load common

# remark KEY FILE...: that remark of each model, on one line.
remark() {
    sed -n "s/^REMARK  99 $1: //p" "${@:2}" | xargs
}

# cameo ID...: unpacks those targets in ./cameo2022, and their own geometry in ./native.tdf.
cameo() {
    needs_shared data/cameo2022.tar.xz
    tar -xf "$SHARED/data/cameo2022.tar.xz" --wildcards --no-anchored "${@/%/.*}"
    cat cameo2022/*.fasta >targets.fa
    tdf-geom -q cameo2022 --sequence targets.fa -o native.tdf
}

# ca_breaks PDB: how many CA atoms are over 4 Å from the one before.
ca_breaks() {
    awk '/^ATOM/ && $3 == "CA" {
            squared = 0
            for (k = 0; k < 3; k++) { now = substr($0, 31 + 8 * k, 8); squared += (now - was[k]) ^ 2; was[k] = now }
            breaks += n++ && squared > 16
        }
        END { print breaks }' "$1"
}

needs_dictionaries() {
    needs_python gemmi mmtbx
    [ -d "${CLIBD_MON:-/usr/share/refmac/monomers}" ] || skip "needs Refmac's monomer dictionary"
}

@test "native geometry gives the native structure, even where the network alone fails" {
    needs_program TMscore
    cameo 7lt7_A 7s03_A 7wjt_B 7vd7_B
    tdf-predict native.tdf --outdir relaxed
    tdf-predict native.tdf --outdir raw --no-relax
    "$ROOT/scripts/accuracy" cameo2022 relaxed
    "$ROOT/scripts/accuracy" cameo2022 raw
    [ "$(awk 'NR > 1 && $3 > 0.9' relaxed/scores.tsv | wc -l)" = 4 ]
    [ "$(awk 'NR > 1 && $3 < 0.7' raw/scores.tsv | wc -l)" = 4 ]
    [ "$(remark starts relaxed/7lt7_A.pdb)" = 3 ]
}

@test "models are sound by Refmac's and MolProbity's measures, and unrelaxed ones are not" {
    needs_dictionaries
    fasta ubiquitin "$UBIQUITIN" all ACDEFGHIKLMNPQRSTVWYXPPGGWC tiny GPGX >made.fa
    tdf-predict --model base --until scl made.fa -o features.tdf
    golden esm2-650m features | cat - features.tdf | tdf-fold --outdir models
    oracle chemistry models
    tdf-fold --no-relax --outdir raw features.tdf
    run -1 oracle chemistry raw
    grep -E "^peptide bonds.*out of bounds" <<<"$output"
}

@test "random sequences get whole chains with every atom" {
    needs_dictionaries
    awk 'BEGIN { srand(6); for (n = 0; n < 12; n++) { print ">r" n; letters = n % 3 ? "ARNDCQEGHILKMFPSTWYVX" : "CPWG"
        for (k = 0; k < 4 + 4 * n; k++) printf "%s", substr(letters, 1 + int(rand() * length(letters)), 1); print "" } }' >random.fa
    tdf-predict --model base --outdir models random.fa
    oracle chemistry models
}

@test "a model whose chemistry cannot meet its restraints keeps its fold, or loses confidence" {
    prolines() { awk '/^ATOM/ && $3 ~ /^(N|CA|C|O)$/ { print substr($0, 1, 17) "PRO" substr($0, 21) }'; }
    fasta ubiquitin "$UBIQUITIN" | tdf-predict --model base | prolines >long.pdb
    tdf-geom long.pdb | tdf-predict | tdf-score - long.pdb | tee scores.tsv
    awk 'NR == 2 { exit !($4 > 0.75) }' scores.tsv

    golden esm2-650m features | tdf-fold | prolines >short.pdb
    tdf-geom short.pdb | tdf-predict >relaxed.pdb
    tdf-geom short.pdb | tdf-predict --no-relax >raw.pdb
    remark "mean pLDDT" relaxed.pdb raw.pdb | awk '{ print; exit !($1 < $2 - 2) }'
}

@test "disulfides close, side chains match the native's, and OpenMM takes both formats as they are" {
    needs_python openmm
    cameo 7mj3_A
    tdf-predict native.tdf -o model.pdb
    tdf-predict native.tdf --format cif -o model.cif
    [ "$(awk '/^SSBOND/ && $NF > 1.98 && $NF < 2.1' model.pdb | wc -l)" = 3 ]
    tdf-score model.cif cameo2022/7mj3_A.pdb | awk 'NR == 2 { print; exit !($6 > 0.8) }'
    [ "$(oracle dynamics model.pdb model.cif | grep -c "3 disulfides")" = 2 ]
}

@test "mmCIF and JSON say what the PDB file says, whatever the header" {
    needs_python gemmi biotite
    golden esm2-650m features >features.tdf
    for description in "" "it's a 'quoted' _loop # é" '; data_x "a" b'; do
        tdf-inspect --set 'id=sp|P1|_x' --set "description=$description" --set range=11-47 features.tdf >named.tdf
        rm -rf pdb cif
        tdf-fold named.tdf --outdir pdb
        tdf-fold named.tdf --outdir cif --format cif
        oracle model_files pdb/*.pdb cif/*.cif cif/*.json "sp|P1|_x${description:+ ${description/é/%C3%A9}}"
    done
}

@test "decoys are ranked by energy, and are the same for any threads" {
    fasta a "${UBIQUITIN:0:45}" | tdf-predict --model base --until scl -o features.tdf
    tdf-fold --decoys 4 --threads 1 --outdir models features.tdf
    cat models/a.pdb models/a.rank[234].pdb >all.pdb
    tdf-fold --decoys 4 --threads 3 features.tdf | cmp - all.pdb
    [ "$(remark rank all.pdb)" = "1 2 3 4" ]
    [ "$(remark start all.pdb | xargs -n 1 | sort | xargs)" = "1 2 3 4" ]
    remark energy all.pdb | xargs -n 1 | sort -c -s -g
    remark "mean pLDDT" all.pdb | awk '{ exit !($1 >= $2 && $1 >= $3 && $1 >= $4) }'
    [ "$(tdf-fold --decoys 2 --format cif features.tdf | grep ^data_ | xargs)" = "data_a data_a.rank2" ]
    refused 2 "--decoys does not go with --no-relax" tdf-fold --decoys 2 --no-relax features.tdf
}

@test "samples are ranked by pLDDT, and each is no surer than the first step" {
    fasta a "${UBIQUITIN:0:30}" | tdf-encode --model base >embedding.tdf
    tdf-diffuse --samples 3 --steps 4 embedding.tdf -o latents.tdf
    tdf-predict latents.tdf >samples.pdb
    remark "mean pLDDT" samples.pdb | xargs -n 1 | sort -c -u -g -r
    tdf-diffuse --steps 1 embedding.tdf | tdf-decode -o first.tdf
    tdf-inspect --sample 2 --select latents.tdf | tdf-decode -o sample.tdf
    values() {
        tdf-inspect --tensor "$1" --dump "$2" | grep '^[0-9]' | xargs -n 1
    }
    # shellcheck disable=SC2016 # the fields are awk's
    for check in 'dist_low $1 <= $2' 'dist_high $1 >= $2' 'sharpness $1 <= $2'; do
        paste <(values "${check%% *}" sample.tdf) <(values "${check%% *}" first.tdf) >pairs
        [ "$(awk "${check#* }" pairs | wc -l)" = 900 ]
    done
    tdf-inspect --tensor latent --select latents.tdf | tdf-predict >undoubted.pdb
    awk '{ exit !($1 + 5 < $NF) }' <<<"$(remark "mean pLDDT" samples.pdb undoubted.pdb)"
}

@test "a generator's pLDDT curve travels with its geometry, and no other's" {
    golden base latent | tdf-decode -o geometry.tdf
    tdf-predict geometry.tdf >curved.pdb
    tdf-inspect --set plddt_curve= geometry.tdf | tdf-predict >plain.pdb
    tdf-inspect --set "plddt_curve=0 50" geometry.tdf | tdf-predict --no-relax >halved.pdb
    awk '{ print; exit !($1 + 2 < $2 && $3 > $2 / 2 - 0.01 && $3 < $2 / 2 + 0.01) }' <<<"$(remark "mean pLDDT" curved.pdb plain.pdb halved.pdb)"
    tdf-geom -q plain.pdb | tdf-predict --model base >own.pdb
    [ -z "$(remark plddt_curve own.pdb)" ]
    tdf-inspect --set "plddt_curve=0 high" geometry.tdf >bad.tdf
    refused 1 "the pLDDT curve '0 high' is not" tdf-predict bad.tdf
}

@test "an unresolved loop stays a gap, or with the sequence is filled" {
    cameo 7vmf_A
    awk '!/^ATOM/ || $6 < 40 || $6 > 47' cameo2022/7vmf_A.pdb >cut.pdb
    tdf-geom -q cut.pdb | tdf-predict >gap.pdb
    tdf-geom -q cut.pdb --sequence targets.fa | tdf-predict >filled.pdb
    for model in gap.pdb filled.pdb; do
        tdf-score $model cut.pdb | awk 'NR == 2 { print; exit !($2 > 0.98) }'
    done
    [ "$(ca_breaks gap.pdb) $(ca_breaks filled.pdb)" = "1 0" ]
}

@test "a long tail of unknown residues stays whole and within the PDB format's columns" {
    golden esm2-650m features | tdf-fold >part.pdb
    fasta long "$(printf 'GSEK%.0s' {1..85})${VILLIN}" >long.fa
    tdf-geom -q part.pdb --sequence long.fa | tdf-predict >long.pdb
    tdf-score long.pdb part.pdb | awk 'NR == 2 { print; exit !($5 < 0.5) }'
    [ "$(ca_breaks long.pdb)" = 0 ]
    [ "$(awk 'length != 80' long.pdb | wc -l)" = 0 ]
}
