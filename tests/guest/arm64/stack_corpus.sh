# More rows of test_stacks: wrong tables, fibers, generated code, other stacks and changing modules.
# tests: test_stacks
# needs: prebuilt.tar
# cores: 1
# shellcheck shell=dash
set -u
export PATIENCE=120 PREBUILT=/test/prebuilt EXCEPT='*_32 fiber_of_boost'
mkdir prebuilt && tar -xf prebuilt.tar -C prebuilt || exit
status=0

while read -r pattern; do
    run-tests root stacks "$pattern" || status=1
done <<'END'
libunwind_endless_table libunwind_aborts
fiber_*
generated interpreted jumped_to
wild_frame wrong_table wrong_register wrong_and_opaque endless_table
switches_in_thread own_robust_list
coroutine_past_* deep_thread huge_frame cxx
deleted_unprivileged exec reused_address
lld static
END
exit $status
