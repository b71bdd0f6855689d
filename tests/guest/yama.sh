# Under each scope of Yama, as root and as an ordinary user: attaching and launching give stacks or
# are refused with the reason, as docs/privileges.md says, and doctor agrees.
# needs: split
# tools: setpriv
# kernels: 5.10 6.1 6.12
# cores: 1
# shellcheck shell=dash
set -eu

fail() {
    cat log
    echo "FAILED: $* for $user under Yama $scope"
    exit 1
}

as_user() {
    /usr/bin/setpriv --reuid "$uid" --regid "$uid" --clear-groups "$@"
}

# Takes whether it should work, its status if not, and a command that may write run.rec.
expect() {
    local works=$1 refused=$2 status=0
    shift 2
    rm -f run.rec
    as_user "$@" >log 2>&1 4>&- || status=$?
    if [ "$works" = no ]; then
        [ $status = "$refused" ] || fail "'$*' ended with $status"
        grep -q "ptrace_scope is $scope" log || fail "'$*' does not name Yama"
        [ ! -e run.rec ] || fail "'$*' left a recording"
    else
        [ $status = 0 ] || fail "'$*' ended with $status"
        [ "$2" = doctor ] || ./stopframe report run.rec --format folded | grep -q '^_start;.*;main;sixty' ||
            fail "'$*' gave no whole stack"
    fi
}

chmod 777 .
mkfifo input
# 3 comes last, because it cannot be lowered.
while read -r scope user uid attach launch; do
    [ -z "$QUICK" ] || [ "$attach" = no ] || continue
    echo "Yama $scope, $user: attach $attach, launch $launch"
    echo "$scope" >/proc/sys/kernel/yama/ptrace_scope
    rm -f output
    as_user sh -c 'echo $$; exec ./split' <input >output &
    exec 4>input
    until grep -qs ready output; do sleep 0.1; done
    target=$(head -n 1 output)
    expect "$attach" 1 ./stopframe record --max-overhead 100 -o run.rec -d 0.3 -p "$target"
    kill -STOP "$target" # it would take half of the core
    expect "$attach" 1 ./stopframe doctor -p "$target"
    kill -CONT "$target"
    exec 4>&-
    wait $! || fail "the target ended with $?"
    expect "$launch" 125 ./stopframe record --max-overhead 100 -o run.rec ./split 300
done <<END
0 root 0     yes yes
0 user 61001 yes yes
1 root 0     yes yes
1 user 61001 no  yes
2 root 0     yes yes
2 user 61001 no  no
3 root 0     no  no
3 user 61001 no  no
END
