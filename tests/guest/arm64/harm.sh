# Repairs of transfers and of waits, under stops at a high rate and beside signal handlers.
# tests: test_harm_signals test_harm_transfers test_harm_waits
# needs: cut_transfer handlers transfers waits
# shellcheck shell=dash
set -u
export PATIENCE=120
status=0

while read -r program pattern; do
    run-tests root "$program" "$pattern" || status=1
done <<'END'
harm_signals   calls_beside_*
harm_transfers every_kind_*
harm_transfers resets_*
harm_waits     a_filter_*
END
exit $status
