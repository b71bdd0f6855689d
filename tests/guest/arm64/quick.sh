# The short selection for CI, with redis.sh and second_repair.sh: harm, launching and stacks.
# tests: test_arm32 test_harm_signals test_harm_waits test_record_ending
# tests: test_record_profile test_waits
# needs: leaf_sleepers lock_kinds split varied waits waits-framed
# cores: 1
# shellcheck shell=dash
set -u
export PATIENCE=20
status=0

while read -r program pattern; do
    run-tests user "$program" "$pattern" || status=1
done <<'END'
harm_waits     calls_blocked_at_the_attach_*
harm_signals   a_stopped_target_*
record_ending  a_launched_command_keeps_*
record_profile a_sleeper_in_a_leaf_*
waits          the_classic_mode_*
arm32          a_launch_*
END
exit $status
