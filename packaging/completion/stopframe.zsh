#compdef stopframe
# Completion of stopframe for zsh. The table is made from the program's own help when it is built.

# COMMAND|SHORT|LONG|ARGUMENT|VALUES|DESCRIPTION
_stopframe_table() {
    cat <<'END_OF_TABLE'
@TABLE@
END_OF_TABLE
}

# Completes "pids" or "names". Kernel threads and zombies have no command line.
_stopframe_processes() {
    local kind=$argv[-1] folder first name expl
    local -aU pids names
    for folder in /proc/<->(N); do
        { read -r -k 1 -u 0 first <$folder/cmdline && IFS= read -r name <$folder/comm } 2>/dev/null ||
            continue
        pids+=("${folder:t}:${(V)name}")
        names+=("$name")
    done
    if [[ $kind == pids ]]; then
        compset -P '*,'
        _describe -t processes process pids
    else
        _wanted processes-names expl 'process name' compadd -a names
    fi
}

# Completes folders, or else units and the first digits of containers' ids.
_stopframe_groups() {
    local name expl
    local -aU names
    [[ $PREFIX == [/.]* ]] && { _files -/; return }
    for name in /sys/fs/cgroup/**/*(N/:t); do
        if [[ $name =~ '(^|[-:])([0-9a-f]{12})[0-9a-f]{52}(\.scope)?$' ]]; then
            names+=("$match[2]")
        elif [[ $name == *.(service|scope|slice) ]]; then
            names+=("$name")
        fi
    done
    _wanted groups expl 'control group' compadd -a names
}

_stopframe_commands() {
    local command short long argument values description
    local -a commands
    while IFS='|' read -r command short long argument values description; do
        [[ -z $long ]] && commands+=("$command:$description")
    done <<<"$(_stopframe_table)"
    _describe -t commands command commands
}

_stopframe_arguments() {
    local command short long argument values description rest
    local -a specifications
    local -A actions=(
        '<pids>' '_stopframe_processes pids'
        '<names>' '_stopframe_processes names'
        '<groups>' '_stopframe_groups'
        '<programs>' '_command_names -e'
        '<files>' '_files'
        '<folders>' '_files -/'
        '<recordings>' '_files -g "*.rec(|.*)(-.)"'
    )
    while IFS='|' read -r command short long argument values description; do
        [[ $command == "$words[1]" ]] || continue
        rest="[${description//(#m)[\[\]:\\]/\\$MATCH}]"
        case $long:$argument:$values in
        '::<command>') specifications+=('(-)1:command:_command_names -e' '*:: :_normal') ;;
        '::<recordings>') specifications+=("*:recording:$actions[$values]") ;;
        ::*) ;;
        *:required:*)
            rest+=":${long#--}:${actions[$values]:-${values:+($values)}}"
            specifications+=("*$long=$rest" ${short:+"*$short+$rest"})
            ;;
        *:optional:*) specifications+=("*$long=-$rest::${long#--}:") ;;
        *) specifications+=("*$long$rest" ${short:+"*$short$rest"}) ;;
        esac
    done <<<"$(_stopframe_table)"
    _arguments -s -S : $specifications
}

_stopframe() {
    if ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then
        _arguments '--help[List the commands]' '--version[Show the version]'
    elif ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then
        _stopframe_commands
    else
        local curcontext=${curcontext%:*:*}:stopframe-$words[2]:
        shift words
        ((CURRENT--))
        _stopframe_arguments
    fi
}

_stopframe "$@"
