# More rows of test_stacks: wrong tables, fibers, generated code, other stacks and changing modules.
# tests: test_stacks
# needs: prebuilt.tar
# cores: 1
# shellcheck shell=dash
export PATIENCE=120 PREBUILT=/test/prebuilt EXCEPT='*_32 fiber_of_boost'
mkdir prebuilt && tar -xf prebuilt.tar -C prebuilt || exit
run-tests <<'END'
root stacks libunwind_endless_table libunwind_aborts
root stacks fiber_*
root stacks generated interpreted jumped_to
root stacks wild_frame wrong_table wrong_register wrong_and_opaque endless_table
root stacks switches_in_thread own_robust_list
root stacks coroutine_past_* deep_thread huge_frame cxx
root stacks deleted_unprivileged exec reused_address
root stacks lld static
END
