# Made the files beside it, in a guest, so that they tell nothing of a real machine. To make them
# again, with A as aarch64 and K as 6.1-arm64, and then as x86_64 and 6.1:
#   $A-linux-gnu-gcc -O2 -g -static -nostdlib -ffile-prefix-map=$PWD=/src -o $A/opt/spin spin.c \
#       -Wl,--build-id,-z,noseparate-code,-z,max-page-size=4096
#   RESULTS=. ../../guest/run $K record.sh
# For aarch64, also compile with -mbranch-protection=standard, and run `zstd --rm aarch64.core`.
# files: tests/recordings/portable
# shellcheck shell=dash
set -eu
machine=$(uname -m)
mkdir -p /opt
cp "$(find / -xdev -path "*/portable/$machine/opt/spin")" /opt
ulimit -c unlimited
env -i /opt/spin &
./stopframe record -p $! -d 2 --max-overhead 100 -o "/results/$machine.rec"
kill -ABRT $!
wait $! || true
[ "$machine" = x86_64 ] || cp core "/results/$machine.core"
