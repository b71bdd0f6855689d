# Cores as each kernel writes them: Linux 6.12 sorts their segments by size, and AArch64 has notes of
# its own. Only here can a process have so many mappings that their count needs a section header.
# kernels: 5.10 6.12 6.1-arm64 6.12-arm64-16k
# tests: test_core
# needs: crashes crashes-32 lock_waits
# tools: env setpriv sh
# shellcheck shell=dash
set -eu
export PATIENCE=120
run-tests root core 'the_signal_* a_signal_* each_way_* deadlocks_* a_core_that_is_cut_* a_hostile_*'

echo 100000 >/proc/sys/vm/max_map_count
# The list of mapped files is then over the kernel's limit, which only Linux 6.10 and later can raise.
note_limit=/proc/sys/kernel/core_file_note_size_limit
[ ! -e $note_limit ] || echo $((16 << 20)) >$note_limit
ulimit -c unlimited
./crashes many_mappings </dev/null || true
[ "$(od -A n -t x2 -j 56 -N 2 core)" = ' ffff' ]
./stopframe dump --core core >stacks 2>errors
if [ -e $note_limit ]; then
    grep -q 'took SIGSEGV, in write_nowhere' stacks
    grep -q ' _start ' stacks
else
    grep -q 'took SIGSEGV' stacks
    grep -q 'does not list the files that were mapped' errors
fi
echo "ok: a core with more than 65,535 segments"
