#!/bin/sh
# --cgroup with v2 alone, and with the root group, which holds the kernel's threads and stopframe.
# tests: test_whole_groups
# needs: split many_sleepers
# tools: install setpriv sh unshare
# kernels: 5.10 6.12 6.1-arm64
set -eu

if [ "$QUICK" ]; then
    run-tests root whole_groups '*_restart'
else
    run-tests root whole_groups 'a_[!fw]* *_in_v2 an_* processes_* later_*'
fi

./split 100000 >/dev/null &
./stopframe record -q --cgroup / -d 2 --rotate 0.5 --on-rotate 'ls -l' >/dev/null
./stopframe report --mode wall --view threads --format csv stopframe-*.rec >rows
kill $!
if ! grep -q split rows || grep -E 'kthreadd|kworker|stopframe|sf-|,ls,' rows; then
    cat rows
    echo "FAILED: the root group"
    exit 1
fi
