# The frames, threads and monitors of OpenJDK 17, running and in a dump.
# kernels: 6.1-arm64
# tests: test_java
# needs: java
# packages: default-jdk-headless libc6-dbg
# files: tests/targets/java
# cores: 1
# shift: 0
# shellcheck shell=dash
# Emulated, stopframe's start takes too much of javac's short run.
export PATIENCE=120 EXCEPT='javac_*'
run-tests <<'END'
root java *_debian every_view_* a_perf_map_* a_stack_with_*
END
