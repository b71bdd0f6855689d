# Native stacks with Debian's libraries: both unwinders at every instruction, pointer authentication,
# signal frames, the vDSO, stubs, code without tables, cores and --asm. stack_corpus.sh has more
# of test_stacks. The programs of tests/stacks were built on the host.
# tests: test_every_instruction test_stacks test_unwinders test_lines test_portable
# needs: prebuilt.tar varied varied-framed hot_line
# packages: binutils gcc libc6-dev gdb elfutils
# files: tests/recordings/portable tests/support/gdb_frames.py tests/targets/hot_line.c
# cores: 1
# shellcheck shell=dash
export PATIENCE=120 PREBUILT=/test/prebuilt EXCEPT='*_32 *_i386 vector_*' ALL_CORES=1
mkdir prebuilt && tar -xf prebuilt.tar -C prebuilt || exit
run-tests <<'END'
root portable          *
root lines             instructions_* so_do_* the_hot_line_*
root stacks            core_of_signed_signals core_of_fiber_smashed_*
root stacks            signed_coroutine assembly
root unwinders         they_agree_without_*
root stacks            signals_with_*
root stacks            signed signed_signals signed_switches_asleep signed_libunwind no_tables
root every_instruction *
END
