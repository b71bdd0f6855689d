# The generated code of Debian's LuaJIT.
# kernels: 6.1-arm64
# tests: test_stacks
# packages: luajit
# files: tests/stacks
# cores: 1
# shellcheck shell=dash
export PATIENCE=120
run-tests root stacks 'luajit_compiled luajit_exits'
