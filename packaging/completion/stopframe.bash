# Completion of stopframe for bash, loaded by bash-completion. The table is made from the program's
# own help when it is built.
# shellcheck shell=bash

# COMMAND|SHORT|LONG|ARGUMENT|VALUES|DESCRIPTION
_stopframe_table() {
    cat <<'END_OF_TABLE'
@TABLE@
END_OF_TABLE
}

# Offers those of the words that go on from what is typed. `compgen -W` would expand them, and
# anyone can give a process a name such as $(reboot).
_stopframe_offer() {
    local word
    for word; do
        [[ $cur == [\'\"]* ]] || printf -v word %q "$word"
        [[ $word == "${cur#[\'\"]}"* ]] && COMPREPLY+=("$word")
    done
}

# Fills the arrays pids and names. Kernel threads and zombies have no command line.
_stopframe_processes() {
    local folder name
    for folder in /proc/[0-9]*; do
        { read -r -n 1 -d '' <"$folder/cmdline" && IFS= read -r name <"$folder/comm"; } 2>/dev/null ||
            continue
        pids+=("${folder#/proc/}")
        # Between quotes that the user has opened, these would not stay text.
        [[ $cur == [\'\"]* && $name == *[\'\"\$\`\\![:cntrl:]]* ]] || names+=("$name")
    done
}

# Fills the array names with units, and with the first digits of containers' ids.
_stopframe_groups() {
    local name
    while IFS= read -r -d '' name; do
        [[ $cur == [\'\"]* && $name == *[\'\"\$\`\\![:cntrl:]]* ]] && continue
        if [[ $name =~ (^|[-:])([0-9a-f]{12})[0-9a-f]{52}(\.scope)?$ ]]; then
            names+=("${BASH_REMATCH[2]}")
        elif [[ $name == *.@(service|scope|slice) ]]; then
            names+=("$name")
        fi
    done < <(find /sys/fs/cgroup -type d -printf '%f\0' 2>/dev/null)
}

_stopframe_values() {
    local pids=() names=() choices
    case $1 in
    '<pids>')
        _stopframe_processes
        local earlier=${cur%"${cur##*,}"} cur=${cur##*,}
        _stopframe_offer "${pids[@]}"
        COMPREPLY=("${COMPREPLY[@]/#/$earlier}")
        ;;
    '<names>')
        _stopframe_processes
        _stopframe_offer "${names[@]}"
        [[ $cur == [\'\"]* ]] || __ltrim_colon_completions "$cur"
        ;;
    '<groups>')
        [[ $cur == [/.]* ]] && _filedir -d && return
        _stopframe_groups
        _stopframe_offer "${names[@]}"
        ;;
    '<programs>')
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$cur")
        ;;
    '<files>') _filedir ;;
    '<folders>') _filedir -d ;;
    '<recordings>')
        _filedir 'rec?(.*)'
        ((${#COMPREPLY[@]})) || _filedir
        ;;
    *)
        IFS=' ' read -r -a choices <<<"$1"
        _stopframe_offer "${choices[@]}"
        ;;
    esac
}

# Fills commands, and for the command on the line: options, operands, and takes, which has the
# values of each option whose argument is the next word.
_stopframe_read_table() {
    local command short long argument values
    while IFS='|' read -r command short long argument values _; do
        [[ $long ]] || commands+=("$command")
        [[ $command == "${words[1]}" ]] || continue
        if [[ $long ]]; then options+=("$long"); else operands=$values; fi
        if [[ $argument == required ]]; then
            takes[$long]=$values
            takes[${short:-$long}]=$values
        fi
    done <<<"$(_stopframe_table)"
}

# Whether this word is an option, or a run of short ones as in -qp, that needs the next word. Sets
# option.
_stopframe_needs_argument() {
    local index
    option=$1
    for ((index = 1; index < ${#1}; index++)); do
        [[ $1 == -[!-]* ]] || break
        option=-${1:index:1}
        [[ ${takes[$option]+set} ]] && return $((index < ${#1} - 1))
    done
    [[ $option == -* && ${takes[$option]+set} ]]
}

# Completes a launched command as itself, if the cursor is in one.
_stopframe_launched() {
    local index option offset=0
    for ((index = 2; index <= cword; index++)); do
        [[ ${words[index]} == -* && ${words[index - 1]} != -- ]] || break
        _stopframe_needs_argument "${words[index]}" && ((index++))
    done
    ((index <= cword)) || return
    # COMP_WORDS is also split at each = and :, so count the characters that come before.
    local before
    printf -v before %s "${words[@]:0:index}"
    while [[ $before ]] && ((offset < COMP_CWORD)); do
        before=${before:${#COMP_WORDS[offset]}}
        ((offset++))
    done
    _command_offset "$offset"
    return 0
}

_stopframe() {
    local cur prev words cword split
    _init_completion -s -n : || return
    local commands=() options=() operands option
    local -A takes=()
    _stopframe_read_table

    if ((cword == 1)); then
        if [[ $cur == -* ]]; then
            _stopframe_offer --help --version
        else
            _stopframe_offer "${commands[@]}" help
        fi
    elif [[ ${words[1]} == help ]]; then
        ((cword == 2)) && _stopframe_offer "${commands[@]}"
    elif [[ $operands == '<command>' ]] && _stopframe_launched; then
        return
    elif _stopframe_needs_argument "$prev"; then
        _stopframe_values "${takes[$option]}"
    elif [[ $split == true ]]; then
        return
    elif [[ $cur == -* || ! $operands ]]; then
        _stopframe_offer "${options[@]}"
    else
        _stopframe_values "$operands"
    fi
}

complete -F _stopframe stopframe
