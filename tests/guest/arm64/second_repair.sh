# A transfer that is repaired twice. The second time, the first argument that the kernel has kept is
# that of the first repair, and not the program's. Real-time priorities give the order of events.
# needs: edge_cases
# cores: 1
# shellcheck shell=dash
set -eu

mkfifo input
./edge_cases paused-random <input >output &
exec 4>input
until grep -qs ready output; do sleep 0.01; done
chrt --fifo 2 ./stopframe record -q -F 400 -d 1.5 --max-overhead 100 --stop=all --no-children \
    --log log -o run.rec -p $! 4>&-
exec 4>&-
wait $!
[ "$(grep -c 'getrandom; the rest is issued' log)" -ge 10 ]
echo "ok: a second repair writes nothing past the count"
