# shellcheck shell=bash
# Bash completion for rankrun. The program works out the answers: see `rankrun --complete`.

_rankrun() {
    # Bash also breaks words at = and :, so those that touch are joined again, up to the cursor.
    local rest=${COMP_LINE:0:COMP_POINT} words=('') index length
    for ((index = 0; index <= COMP_CWORD; index++)); do
        if [[ $rest == [[:space:]]* ]]; then
            ((index == 0)) || words+=('')
            rest=${rest#"${rest%%[![:space:]]*}"}
        fi
        length=${#COMP_WORDS[index]}
        words[-1]+=${rest:0:length}
        rest=${rest:length}
    done

    local answer
    mapfile -t answer < <("${1/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)
    # Only the part after the last break is replaced.
    local kept=${words[-1]%"$2"}
    COMPREPLY=("${answer[@]:1}")
    COMPREPLY=("${COMPREPLY[@]#"$kept"}")

    case ${answer[0]:-files} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    programs)
        compopt -o default
        [[ -z $2 || $2 == */* ]] || mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -c -- "$2")
        ;;
    esac
    [[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace
}

complete -F _rankrun rankrun
