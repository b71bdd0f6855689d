# The frames and the GIL of Debian's Python, live and in a core.
# tests: test_python test_core_runtimes
# packages: python3 libpython3.11 libc6-dbg
# files: tests/targets/python
# cores: 1
# shellcheck shell=dash
export PATIENCE=120
run-tests <<'END'
root python        *_in_python_debian
root core_runtimes python_*
END
