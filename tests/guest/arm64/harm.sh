# Repairs of transfers and of waits, under stops at a high rate and beside signal handlers.
# tests: test_harm_signals test_harm_transfers test_harm_waits
# needs: cut_transfer handlers transfers waits
# shellcheck shell=dash
export PATIENCE=120
run-tests <<'END'
root harm_signals   calls_beside_*
root harm_transfers every_kind_* resets_*
root harm_waits     a_filter_*
END
