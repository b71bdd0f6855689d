# The short selection for CI, with redis.sh and second_repair.sh: harm, launching and stacks.
# tests: test_arm32 test_harm_signals test_harm_waits test_record_ending
# tests: test_record_profile test_waits
# needs: leaf_sleepers lock_kinds split varied waits waits-framed
# cores: 1
# shellcheck shell=dash
export PATIENCE=20
run-tests <<'END'
user harm_waits     calls_blocked_at_the_attach_*
user harm_signals   a_stopped_target_*
user record_ending  a_launched_command_keeps_*
user record_profile a_sleeper_in_a_leaf_*
user waits          the_classic_mode_*
user arm32          a_launch_*
END
