# shellcheck shell=bash
# bash completion for TDFold's tools. It reads the tool's own --help, so it knows every option and choice.

# A line for each option: "--name -l ARGUMENT", with "-" for no letter.
_tdfold_options() {
    "$1" --help 2>/dev/null | sed -En 's/^  (-(.), |    )(--[a-z0-9-]+)( ([^ ]+))?.*/\3 -\2 \5/p'
}

_tdfold_models() {
    local folder file name
    for folder in ${TDFOLD_MODELS:+"$TDFOLD_MODELS"} "$(dirname "$(realpath "$(type -P "$1")")")/../share/tdfold/models"; do
        for file in "$folder"/*.safetensors; do
            name=$(basename "$file" .safetensors) # compgen would expand any other character
            [[ $name =~ ^(folder|contacts|fusion)$ || $name == *[^A-Za-z0-9._-]* ]] || echo "$name"
        done
    done
}

# Where this offers nothing, bash offers file names.
_tdfold() {
    local tool=${1/#\~\//$HOME/} word=$2 before=$3 name letter argument names=() choices=
    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word != = ]] || word=
    while read -r name letter argument; do
        names+=("$name")
        [[ -n $argument && ($before == "$name" || ($before == "$letter" && $letter != -)) ]] || continue
        if [[ $argument == NAME\|PATH ]]; then
            choices=$(_tdfold_models "$tool")
        elif [[ $argument == [a-z]*\|* ]]; then
            choices=${argument%%\[*}
        fi
        mapfile -t COMPREPLY < <(compgen -W "${choices//|/ }" -- "$word")
        return
    done < <(_tdfold_options "$tool")
    COMPREPLY=()
    [[ $word != -* ]] || mapfile -t COMPREPLY < <(compgen -W "${names[*]}" -- "$word")
}

complete -o default -F _tdfold "${BASH_SOURCE[0]##*/}"
