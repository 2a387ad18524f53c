# shellcheck shell=bash
# Completion for clcache. The program itself says what may come next.

_clcache() {
    local current=${COMP_WORDS[COMP_CWORD]} answer line
    mapfile -t answer < <("$1" complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    COMPREPLY=()
    case ${answer[0]-} in
    words)
        for line in "${answer[@]:1}"; do
            [[ $line != "$current"* ]] || COMPREPLY+=("${line%%$'\t'*}")
        done
        ;;
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    command*) _command_offset "${answer[0]#command }" ;;
    esac
}
complete -F _clcache clcache
