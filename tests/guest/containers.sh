# The tests in crun's containers, which a machine with cgroups in hybrid mode cannot run itself.
# tests: test_containers
# needs: transfers
# kernels: 6.12-full
# cores: 1
# tools: cp crun install setpriv sh unshare xargs
# files: /usr/share/containers/containers.conf /usr/share/containers/seccomp.json
# shellcheck shell=dash
PATIENCE=15 run-tests root containers "${QUICK:+*_sidecar_}*"
