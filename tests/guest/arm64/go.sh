# Go's goroutines and their threads, in programs that were built on the host. Go 1.26 is tried if the host
# has it from `make deps test-tools`.
# tests: test_go test_stacks
# needs: prebuilt-go.tar
# packages: libc6-dbg
# cores: 1
# shellcheck shell=dash
export PATIENCE=120 PREBUILT=/test/prebuilt
mkdir prebuilt && tar -xf prebuilt-go.tar -C prebuilt || exit
status=0
run-tests root go 'go go_stripped go_with_c dump_* a_running_*' || status=1
ONLY='go_1_26_*' ./test_go || status=1
run-tests root stacks 'go_sleepers cgo_sleeper' || status=1
exit $status
