# Sleepers, whose link register procfs does not give, their locks, and page faults.
# tests: test_dump test_kernel test_record_profile test_waits
# needs: leaf_sleepers lock_kinds lock_kinds-static lock_waits page_faults same_place
# needs: sleepers sleepers-framed sleepers-unoptimized
# cores: 1
# shellcheck shell=dash
export PATIENCE=20
run-tests <<'END'
user record_profile sleepers_* a_sleeper_* sleeps_* the_classic_mode_stops_*
user waits          every_kind_* a_lock_*
user dump           the_holder_* deadlocks_* stacks_that_*
root kernel         where_a_stop_* a_dump_* kernel_frames_*
END
