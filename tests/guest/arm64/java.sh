# The frames, threads and monitors of OpenJDK 17 in a dump. The tests that record Java are left out:
# at their rate an emulated tracer falls behind.
# kernels: 6.1-arm64
# tests: test_java
# needs: java
# packages: default-jdk-headless libc6-dbg
# cores: 1
# shellcheck shell=dash
export PATIENCE=120
run-tests root java 'sleeping_*_debian monitors_*_debian'
