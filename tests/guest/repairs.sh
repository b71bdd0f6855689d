# Tests of repairs from tests/system. On a kernel without preemption, it takes a second core to
# catch a thread inside a call.
# tests: test_harm_transfers test_harm_waits
# needs: cut_transfer edge_cases waits
# tools: setpriv taskset
# shellcheck shell=dash
set -u
status=0

run-tests user harm_transfers 'a_filter_on_flags_*' || status=1
[ -z "$QUICK" ] || exit $status
run-tests root harm_transfers 'a_transfer_blocked_at_the_end_*' || status=1
run-tests root harm_waits 'tcdrain_*' || status=1
exit $status
