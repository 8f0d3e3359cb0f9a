#!/usr/bin/env bats
# tdf-msa, the MSA embedding, and tdf-predict --msa.
load common

# The same four rows in each format. The third has two insertions, and the fourth a gap.
small_a3m() {
    fasta 'q a query' MKVLAGHTEWYQ b MRILSGHSDWFQ c MKALpdAGNTEFYR d --VIAGHTQWY-
}

same_as_small() {
    tdf-msa "$1" | tdf-inspect --compare <(small_a3m | tdf-msa)
}

@test "A3M, A2M, aligned FASTA and Stockholm give one record" {
    small_a3m >small.a3m
    tdf-msa small.a3m | tdf-inspect --tensor rows --dump | grep -v '^#' | sort >dump
    [ "$(wc -l <dump)" = 4 ]
    grep -qP '^12\t11\t0\t10\t0\t7\t2\t16\t6\t13\t18\t1$' dump
    fasta q MKVL..AGHTEWYQ b MRIL..SGHSDWFQ c MKALpdAGNTEFYR d --VI..AGHTQWY- >small.a2m
    fasta q mkvl--aghtewyq b MRIL--SG$'\n'HSDWFQ c MKALPDAGNTEFYR d --VI--AGHTQWY- >small.afa
    printf '%s\n' '# STOCKHOLM 1.0' '#=GS b DE text' '' 'q MKVL..A' 'b MRIL..S' '#=GR b PP 89**..*' 'c MKALpdA' \
        'd --VI..A' '#=GC RF xxxx..x' '' 'q GHTEWYQ' 'b GHSDWFQ' 'c GNTEFYR' 'd GHTQWY-' '//' >small.sto
    for file in small.a2m small.afa small.sto; do
        same_as_small $file
    done
}

@test "an alignment as HHblits, ColabFold or an editor leaves it gives the clean file's record" {
    { echo '#q' && fasta ss_pred CCCHHHHHHCCC ss_conf 998877665599 q_consensus xxVLxxxxxxxx && small_a3m; } >hhblits.a3m
    { printf '#12\t1\n' && small_a3m | sed 's/^>q.*/>101/; s/^>c/\x00>c/'; } >colab.a3m
    { printf '\xef\xbb\xbf\n' && small_a3m | sed 's/$/ \r/' | head -c -3; } | gzip >edited.a3m.gz
    for file in hhblits.a3m colab.a3m edited.a3m.gz; do
        same_as_small $file
    done
    [ "$(tdf-msa hhblits.a3m colab.a3m | tdf-inspect | cut -f 3 | xargs)" = "id q colab" ]
}

@test "jackhmmer's own Stockholm is read" {
    needs_program jackhmmer
    fasta ubiquitin "$UBIQUITIN" >query.fa
    fasta nedd8 MLIKVKTLTGKEIEIDIEPTDKVERIKERVEEKEGIPPQQQRLIYSGKQMNDEKTAADYKILGGSVLHLVLALRGG \
        looped "${UBIQUITIN:0:20}GSGS${UBIQUITIN:20:20}AAAAA${UBIQUITIN:45}" >database.fa
    jackhmmer -N 2 -A found.sto query.fa database.fa >/dev/null
    tdf-msa --sequence query.fa found.sto | tdf-inspect --metadata | grep -P 'msa_rows\t3$'
}

@test "couplings, weights and the profile are NumPy's, from either side of the matrix, on any threads" {
    needs_python numpy safetensors
    for depth in 300 1500; do
        oracle alignments family "${UBIQUITIN:0:35}" $depth $depth >family.a3m
        tdf-msa --depth 5 --keep-couplings --threads 1 family.a3m -o family.tdf
        oracle alignments check family.a3m family.tdf
        tdf-msa --depth 5 --keep-couplings --threads 3 family.a3m | cmp - family.tdf
    done
}

@test "the contacts and hints are the PyTorch network's, for an odd and an even length" {
    needs_python numpy safetensors torch
    for length in 35 76; do
        oracle alignments family "${UBIQUITIN:0:length}" 200 1 | tdf-msa --keep-couplings -o family.tdf
        oracle alignments network "$ROOT/models/contacts.safetensors" family.tdf
    done
}

@test "only the weights that the hints are for read them, in a second pass too" {
    needs_python numpy safetensors
    oracle alignments family "$VILLIN" 200 1 | tdf-msa -o family.tdf
    tdf-encode --model base family.tdf -o hinted.tdf
    tdf-inspect --set hints_for=other family.tdf | tdf-encode --model base -o plain.tdf
    run -1 tdf-inspect --tensor single --compare plain.tdf hinted.tdf
    fasta query "$VILLIN" | tdf-encode --model base -o alone.tdf
    tdf-inspect --tensor single --compare plain.tdf alone.tdf
    run -1 tdf-inspect --tensor pair --compare plain.tdf alone.tdf
    fasta other "${UBIQUITIN:0:24}" | tdf-predict --model base | tdf-chains -o library.tdf
    tdf-predict --until decode hinted.tdf | tdf-thread --library library.tdf | tdf-encode --model base |
        tdf-inspect --tensor single --compare hinted.tdf
}

@test "the default model's embedding of an alignment is the PyTorch fusion's" {
    needs_language
    needs_shared reference
    needs_python numpy safetensors torch biotite gemmi scipy
    oracle alignments family "${UBIQUITIN:0:45}" 200 1 | tdf-msa --depth 1 -o family.tdf
    tdf-encode --precision f32 --keep-esm family.tdf -o embedding.tdf
    oracle alignments fusion "$SHARED/reference" family.tdf embedding.tdf
}

@test "the fusion is only for its own generator and hints, in a second pass too" {
    needs_language
    needs_python numpy safetensors
    oracle alignments family "$VILLIN" 200 1 | tdf-msa --depth 1 -o family.tdf
    tdf-encode family.tdf -o fused.tdf
    tdf-inspect --set hints_from=other family.tdf | tdf-encode -o plain.tdf
    run -1 tdf-inspect --tensor single --compare plain.tdf fused.tdf
    fasta query "$VILLIN" | tdf-encode -o alone.tdf
    tdf-inspect --tensor single --compare plain.tdf alone.tdf
    run -1 tdf-inspect --tensor pair --compare plain.tdf alone.tdf
    tdf-inspect --set fusion_for=other "$ROOT/models/fusion.safetensors" -o fusion.safetensors
    TDFOLD_MODELS=. tdf-encode family.tdf | tdf-inspect --tensor pair --compare plain.tdf
    fasta other "${UBIQUITIN:0:24}" | tdf-predict --model base | tdf-chains -o library.tdf
    tdf-predict --until decode fused.tdf | tdf-thread --library library.tdf | tdf-encode |
        tdf-inspect --tensor single --compare fused.tdf
}

@test "columns that never vary, in the shortest query, give finite contacts" {
    for column in A C D E F G H I K L; do
        fasta "$column" "MKV$column"
    done | tdf-msa -o short.tdf
    tdf-inspect short.tdf | grep -F 'contacts F32 [4, 4]'
    tdf-predict --model base short.tdf | grep -c ' CA ' | grep -x 4
}

@test "couplings that do not fit in memory are refused with their need" {
    needs_python numpy safetensors
    needs_mounts
    oracle alignments family "$UBIQUITIN$UBIQUITIN$UBIQUITIN$UBIQUITIN" 6500 1 >family.a3m
    refused 1 "it needs 0.16 GB of memory for its couplings" with_group_limit 150 tdf-msa family.a3m
}

@test "a shallow alignment gives no contacts, and one row changes nothing" {
    fasta q "$VILLIN" b "${VILLIN//[KF]/R}" | tdf-msa | tdf-inspect | grep -P '\tprofile[^;]*; rows U8 \[2, 36]$'
    needs_language
    fasta a "$VILLIN" >a.fa
    tdf-msa a.fa | tdf-predict --until decode | tdf-inspect --tensor dist --compare <(tdf-predict --until decode a.fa)
}

@test "rows that have drifted to another family are left out, and the query's relatives stay" {
    needs_python numpy safetensors
    fasta q "$UBIQUITIN" near "${UBIQUITIN//[KL]/R}" >own.a3m
    { cat own.a3m && oracle alignments strangers "$UBIQUITIN" 50; } | tdf-msa -o drifted.tdf 2>err
    grep -F 'q: its alignment has drifted to another family, so 60 of 62 rows are left out' err
    tdf-msa own.a3m | cmp - drifted.tdf
}

@test "a remote family that spans the query is evidence for base alone" {
    needs_python numpy safetensors
    fasta q "$UBIQUITIN" >q.fa
    { cat q.fa && oracle alignments strangers "$UBIQUITIN" 76; } | tdf-msa -o remote.tdf 2>err
    [ ! -s err ]
    [ "$(metadata msa_rows remote.tdf)" = 61 ]
    run -1 tdf-inspect --tensor pair --compare <(tdf-encode --model base q.fa) <(tdf-encode --model base remote.tdf)
    needs_language
    tdf-encode remote.tdf | tdf-inspect --tensor pair --compare <(tdf-encode q.fa)
}

@test "the MSA embedding is the mean of ESM-2's readings of the rows, with gaps filled" {
    needs_language
    needs_python numpy safetensors
    fasta q MKVLAGHTEWYQ d --VIAGHSQWY- | tdf-msa | tdf-encode --keep-esm -o pooled.tdf
    fasta q MKVLAGHTEWYQ | tdf-encode --keep-esm -o first.tdf
    fasta d MKVIAGHSQWYQ | tdf-encode --keep-esm -o second.tdf
    oracle alignments mean pooled.tdf first.tdf second.tdf
}

@test "tdf-predict --msa writes the pipe's bytes, for a part and for a batch" {
    needs_python numpy safetensors
    mkdir alignments
    oracle alignments family "$VILLIN" 200 1 | gzip >alignments/query.a3m.gz
    fasta query "$VILLIN" other MKVLAG >two.fa
    tdf-predict --model base --until decode --range 2-30 --msa alignments/query.a3m.gz <(fasta query "$VILLIN") -o a.tdf
    tdf-msa alignments/query.a3m.gz | tdf-encode --model base --range 2-30 | tdf-diffuse | tdf-decode | cmp - a.tdf
    tdf-inspect a.tdf | grep -F 'contacts F32 [29, 29]'
    tdf-predict --model base --msa alignments --outdir models two.fa 2>err
    grep -F 'other: alignments has no file for it' err
    tdf-msa alignments/query.a3m.gz | tdf-predict --model base | cmp - models/query.pdb
    fasta other MKVLAG | tdf-predict --model base | cmp - models/other.pdb
    fasta domain "${VILLIN:5:20}" | tdf-msa --sequence - alignments/query.a3m.gz | tdf-inspect | grep -F 'rows U8 [1, 20]'
}

@test "a deep alignment folds a chain that base alone cannot" {
    needs_shared data/msa-pairs.tar.xz
    tar -xJf "$SHARED/data/msa-pairs.tar.xz" --occurrence msa-pairs/1B5M_A.a3m msa-pairs/1B5M_A.pdb
    head -2 msa-pairs/1B5M_A.a3m | tdf-predict --model base >alone.pdb
    tdf-msa msa-pairs/1B5M_A.a3m | tdf-predict --model base | cat alone.pdb - | tdf-score - msa-pairs/1B5M_A.pdb |
        awk 'NR > 1 { print tm[NR] = $2 } END { exit !(tm[2] < 0.5 && tm[3] > 0.65) }'
}

@test "another sequence's alignment is refused with the cause" {
    small_a3m >small.a3m
    fasta q MKVLAGHTEWYA >mutant.fa
    refused 1 "small.a3m: it aligns another sequence: residue 12 of its first row is Q, not A" \
        tdf-predict --model base --msa small.a3m mutant.fa
    refused 1 "its first row has 12 residues" tdf-msa --sequence <(fasta v "$VILLIN") small.a3m
    refused 1 "a sequence for each alignment: 2, not 1" tdf-msa --sequence mutant.fa small.a3m small.a3m
    refused 1 "small.a3m is an alignment: give it to tdf-msa" tdf-predict --model base small.a3m
    refused 2 "--depth needs an --msa" tdf-predict --depth 2 mutant.fa
}

@test "a bad alignment is refused with its line, and the others finish" {
    bad() {
        refused 1 "$1" tdf-msa <(printf '%b' "$2")
    }
    bad "line 3: the row has 5 columns and the query 6" '>q\nMKVLAG\n>b\nMKVLA\n'
    bad "line 4: '7' is neither" '>q\nMKVLAG\n>b\nMK7LAG\n'
    bad "complexes are not supported" '#4,4\t1,1\n>101\t102\nMKVLMKVL\n'
    bad "it has no '>' header" 'CLUSTAL W\n'
    bad "the query has 2 residues" '>q\nMK\n'
    bad "the query is DNA" '>q\nACGTACGTACGTAC\n'
    bad "is empty" '\n'
    bad "does not end with '//'" '# STOCKHOLM 1.0\nq MKVLAG\n'
    bad "line 6: the rows of this block" '# STOCKHOLM 1.0\nq MKV\nb MKV\n\nq LAG\nc LAG\n//\n'
    bad "the block before has 1 rows" '# STOCKHOLM 1.0\nq MKV\nb MKV\n\nq LAG\n//\n'
    bad "a second alignment" '# STOCKHOLM 1.0\nq MKVLAG\n//\n# STOCKHOLM 1.0\n'
    small_a3m >small.a3m
    refused 1 "bad" tdf-msa --sequence <(fasta bad MK7LAG q MKVLAGHTEWYQ) small.a3m small.a3m
    [ "$(tdf-inspect out 2>&1 | cut -f 2 | grep -cx -e error -e sequence)" = 2 ]
    refused 1 "cannot read absent.a3m" tdf-msa absent.a3m small.a3m
    [ "$(tdf-inspect out 2>&1 | cut -f 2 | grep -cx -e error -e sequence)" = 2 ]
}
