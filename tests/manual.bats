#!/usr/bin/env bats
# The manual names nothing that is not there. pipeline.bats checks that it names every option.
load common

# has_option TOOL OPTION
has_option() {
    [ -f "$1.help" ] || "$1" --help >"$1.help"
    grep -qE -- "^  (-., |    )$2( |$)" "$1.help" || { echo "$1 has no $2" && false; }
}

@test "each option that a man page lists is in the tool's --help" {
    for page in "$ROOT"/man/*.1 "$ROOT/man/tdfold.7"; do
        tool=$(basename "${page%.?}")
        while read -r _ option; do
            has_option "${tool/tdfold/tdf-predict}" "-$option"
        done < <(grep '^\.It ' "$page" | grep -oE 'Fl -[a-z0-9-]+')
    done
    [ -s tdf-fold.help ]
}

@test "each command in the manual uses tools and options that exist" {
    cat "$ROOT"/{README.md,docs/*.md} | tr '`' '|' | grep -oE '(^|[ |(])tdf-[a-z]+ [^|]*' >commands
    grep -hE '^(\.Dl |    )?tdf-' "$ROOT"/man/* | grep -oE 'tdf-[a-z]+ [^|]*' >>commands
    [ "$(wc -l <commands)" -gt 50 ]
    tr -d '|(' <commands | awk '{ for (k = 2; k <= NF; k++) if ($k ~ /^--[a-z0-9-]+$/) print $1, $k }' | sort -u |
        while read -r tool option; do has_option "$tool" "$option"; done
}

@test "every tool has a page in the overview, and every link leads somewhere" {
    for tool in "$BUILD"/bin/*; do grep -q "Xr ${tool##*/} 1" "$ROOT/man/tdfold.7"; done
    grep -ohE 'Xr tdf[a-z-]* [0-9]' "$ROOT"/man/* | sort -u | while read -r _ name section; do
        ls "$ROOT/man/$name.$section"
    done
    for page in "$ROOT"/{README.md,docs/*.md,models/README.md}; do
        while read -r link; do ls -d "${page%/*}/${link:2}"; done < <(grep -oE '\]\([^):#]+[)#]' "$page" | tr -d ')#')
    done
}
