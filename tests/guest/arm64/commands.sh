# The refusal of 32-bit ARM programs, doctor, and a launched program's profile.
# tests: test_arm32 test_doctor test_record_profile
# needs: forbidding guarded split
# cores: 1
# shellcheck shell=dash
export PATIENCE=20
run-tests <<'END'
user arm32          *
root doctor         a_healthy_* the_self_test_finds_* root_has_* the_target_is_not_*
user record_profile a_stack_is_named_*
END
