# Go's goroutines and their threads, in programs that were built on the host. Go 1.26 is tried if the host
# has it from `make deps test-tools`, and short time slices if the kernel has them.
# tests: test_go test_stacks
# needs: prebuilt-go.tar
# packages: libc6-dbg
# cores: 1
# shift: 0
# shellcheck shell=dash
export PATIENCE=120 PREBUILT=/test/prebuilt EXCEPT='go_1_26_* the_reader_*'
mkdir prebuilt && tar -xf prebuilt-go.tar -C prebuilt || exit
ONLY='go_1_26_* the_reader_*' EXCEPT='' ./test_go || exit
run-tests <<'END'
root go     *
root stacks go go_* cgo_*
END
