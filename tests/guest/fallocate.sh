# On older kernels a stop makes fallocate on tmpfs undo its work and fail. It must still end, and well.
# needs: edge_cases
# shellcheck shell=dash
set -eu

./stopframe record --max-overhead 100 -o run.rec -- ./edge_cases fallocate
