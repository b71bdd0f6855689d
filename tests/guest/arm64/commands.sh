# The refusal of 32-bit ARM programs, doctor, and a launched program's profile.
# tests: test_arm32 test_doctor test_record_profile
# needs: forbidding guarded split
# cores: 1
# shellcheck shell=dash
set -u
export PATIENCE=20
status=0

run-tests user arm32 '*' || status=1
run-tests root doctor 'a_healthy_* the_self_test_finds_* root_has_* the_target_is_not_*' || status=1
run-tests user record_profile 'a_stack_is_named_*' || status=1
exit $status
