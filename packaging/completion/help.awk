# Turns the --help of one command into rows of the table that `describe` prints.

# Given a word that it does not know, an option with a fixed list of words names them all. Any other
# option either complains of something else, or lets --help end the program.
function accepted_words(option,    probe, line, words) {
    probe = "'" program "' " command " '" option "=?' --help 2>&1"
    while ((probe | getline line) > 0)
        if (sub(/.* cannot be '\?'; choose from /, "", line))
            words = line
    close(probe)
    return words
}

# Some words are checked only later, and the description ends in "a (default), b or c".
function described_words(    words) {
    if (!match(description, /[a-z-]+ \(default\)(, [a-z-]+)* or [a-z-]+$/))
        return ""
    words = substr(description, RSTART)
    sub(/ \(default\)/, "", words)
    sub(/ or /, " ", words)
    return words
}

function values(    words) {
    if (placeholder == "")
        return ""
    if (placeholder ~ /^PID(\[|$)/)
        return "<pids>"
    if (long == "--name")
        return "<names>"
    if (long == "--cgroup")
        return "<groups>"
    if (placeholder == "COMMAND")
        return "<programs>"
    if (placeholder ~ /^(FILE|OUT)$/)
        return "<files>"
    if (placeholder == "DIR")
        return "<folders>"
    if ((words = accepted_words(long)) == "")
        words = described_words()
    gsub(/,/, "", words)
    return words
}

function print_option(    argument) {
    if (long == "")
        return
    argument = placeholder == "" ? "" : optional ? "optional" : "required"
    print command, short, long, argument, values(), description
    long = ""
}

BEGIN { OFS = "|" }

/^(Usage|  or): .* COMMAND/ { operands = "<command>" }
/^(Usage|  or): .*FILE\.\.\./ { operands = "<recordings>" }

/^  (-[^-],|   ) --[a-z]/ {
    print_option()
    short = $1 ~ /,$/ ? substr($1, 1, 2) : ""
    form = short == "" ? $1 : $2
    description = substr($0, index($0, form) + length(form))
    sub(/^ +/, "", description)
    match(form, /^--[a-z0-9-]+/)
    long = substr(form, 1, RLENGTH)
    placeholder = substr(form, RLENGTH + 1)
    optional = placeholder ~ /^\[/
    sub(/^\[?=/, "", placeholder)
    next
}

# A long option pushes its description to the next line.
/^       +[^ ]/ && description == "" {
    description = $0
    sub(/^ +/, "", description)
}

END {
    print_option()
    print command, "", "", "", operands, purpose
}
