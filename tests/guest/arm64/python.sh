# The frames of Debian's Python, live and in a core.
# tests: test_python test_core_runtimes
# needs: embedded_python
# packages: python3 libpython3.11 libc6-dbg
# files: tests/targets/python
# cores: 1
# shellcheck shell=dash
export PATIENCE=120
status=0
run-tests root python 'a_forked_* a_program_that_embeds_*' || status=1
run-tests root core_runtimes 'python_*' || status=1
exit $status
