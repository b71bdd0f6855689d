# Debian's redis under load. It must count every request once, and its stacks must be whole.
# packages: redis-tools
# cores: 1
# shellcheck shell=dash
set -eu
# Sent one by one, commands take under a tenth of its time, and the classic mode could miss them all.
readonly requests=50000 pipelined=5

fail() {
    cat stacks
    echo "FAILED: redis, $*"
    exit 1
}

ask() {
    redis-cli -s redis.sock "$@"
}

# Takes the options of record.
check() {
    rm -f run.rec
    ask flushall >/dev/null
    # An emulated tick takes milliseconds, and the scheduler lets no such busy thread preempt redis.
    # Without the capability, stops land in its reads and writes too.
    nice -n -20 setpriv --bounding-set=-sys_admin \
        ./stopframe record -q -F 100 --max-overhead 100 -o run.rec -p "$server" "$@" &
    until ./stopframe report run.rec --mode wall --format folded 2>/dev/null | grep -q aeMain; do
        kill -0 $!
        sleep 0.5
    done
    redis-benchmark -s redis.sock -q -c 5 -P $pipelined -n $requests -t incr >/dev/null
    kill -TERM $!
    wait $!
    ./stopframe report run.rec --format folded >stacks
    [ "$(ask get counter:__rand_int__)" = $requests ] || fail "$*: the count of requests is wrong"
    grep -q ';processCommand;' stacks || fail "$*: no command was sampled"
    # The classic mode costs the idle threads CPU time too, so only the main thread is the measure.
    awk '/^(_start|\[truncated\])/ { all += $NF } /^_start;.*;main;aeMain/ { whole += $NF }
        END { printf "%.1f%% of %d us under the event loop\n", 100 * whole / all, all
              exit whole < 0.98 * all }' stacks || fail "$*: stacks are not whole"
    ./stopframe report run.rec --mode wait --format folded >stacks
    grep -q '^[^[].*;bioProcessBackgroundJobs;pthread_cond_wait' stacks ||
        fail "$*: the idle threads have no whole stack"
    echo "ok: redis, $*"
}

# As in Debian's redis-server package.
ln -s /usr/bin/redis-check-rdb redis-server
./redis-server --port 0 --unixsocket redis.sock --save '' >/dev/null &
server=$!
until [ -S redis.sock ]; do
    kill -0 $server
    sleep 0.1
done

check --stop=running
[ "$QUICK" ] || check --stop=all --unwind=libunwind
ask shutdown
wait $server
