# What the benchmark's scripts share.
export LC_ALL=C

fail() {
    echo "benchmark: $*" >&2
    exit 1
}

# update FILE: gives it the contents of stdin, but leaves its time alone if it has them already.
update() {
    cat >"$1.part"
    if cmp -s "$1.part" "$1"; then rm "$1.part"; else mv "$1.part" "$1"; fi
}

# Make and the shell read ids and run names, so those keep to characters that mean nothing to either.
check_name() {
    [[ $1 =~ ^[A-Za-z0-9_][A-Za-z0-9_.+-]*$ ]] || fail "$2: a name may hold only letters, digits and _ . + -"
}
