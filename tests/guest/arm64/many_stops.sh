# The tests of harm that take thousands of stops: calls that never rest, and threads that come and go.
# tests: test_harm_freezing test_harm_waits
# needs: lifecycles waits waits-framed
# shellcheck shell=dash
export PATIENCE=200
run-tests <<'END'
root harm_waits    hot_calls_*
root harm_freezing a_thread_in_vfork_* threads_that_exit_* a_threaded_program_can_*
END
