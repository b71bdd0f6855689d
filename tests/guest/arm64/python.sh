# The frames and the GIL of Debian's Python, live and in a core.
# tests: test_python test_core_runtimes
# packages: python3 libpython3.11 libc6-dbg
# files: tests/targets/python
# cores: 1
# shellcheck shell=dash
export PATIENCE=120
status=0
run-tests root python '*_in_python_debian' || status=1
run-tests root core_runtimes 'python_*' || status=1
exit $status
