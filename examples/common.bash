# What the examples share. Each needs the tools on the PATH, and takes another model as MODEL=base.
set -euo pipefail
export MODEL=${MODEL:-esm2-650m}

# Prints the script's own usage line.
usage() {
    sed -n 's/^# usage:/usage:/p' "$0" >&2
    exit 2
}

# metadata KEY [FILE]: that of the first record, or of a FASTA file's first sequence.
metadata() {
    tdf-inspect --records 1-1 --metadata "${@:2}" | awk -F '\t' -v key="$1" '$2 == key { print $3 }'
}
