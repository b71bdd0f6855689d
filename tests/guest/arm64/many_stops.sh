# The tests of harm that take thousands of stops: calls that never rest, vfork and exec.
# It needs two idle cores.
# tests: test_harm_freezing test_harm_waits
# needs: lifecycles waits waits-framed
# shellcheck shell=dash
export PATIENCE=200
run-tests <<'END'
root harm_waits    hot_calls_*
root harm_freezing a_thread_in_vfork_* a_threaded_program_can_*
END
