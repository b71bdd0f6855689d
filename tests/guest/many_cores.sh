# As many busy threads as cores, fewer, and more. Emulation shows logic, so nothing here is timed.
# What it checks does not depend on the architecture, and AArch64 is slower to emulate.
# kernels: 5.10 6.1 6.1-full 6.12 6.12-full
# needs: spinners lifecycles
# cores: 16
# shellcheck shell=dash
set -eu

cores=$(nproc)
# Without the C library's debug file, its two outermost frames have no names.
readonly working='libc[^;]*;libc[^;]*;run_spinner;work'

fail() {
    echo "FAILED: $*"
    exit 1
}

# Starts a target, which runs until finish_target closes its input.
start_target() {
    rm -f input output run.rec
    mkfifo input
    "$@" <input >output &
    target=$!
    exec 4>input
    until grep -qs ready output; do sleep 0.1; done
}

finish_target() {
    if grep -s '^TracerPid:.[1-9]\|^State:.[tT]' "/proc/$target"/task/*/status; then
        fail "a thread is left traced or stopped"
    fi
    exec 4>&-
    wait "$target" || fail "the target ended with status $?"
}

start_recorder() {
    ./stopframe record -q -F 10 --max-overhead 100 -o run.rec -p "$target" 4>&- &
    recorder=$!
}

end_recorder() {
    kill -TERM "$recorder"
    wait "$recorder" || fail "record ended with status $?"
}

# How many threads have time, in a mode, on a stack that matches a pattern.
threads_seen() {
    ./stopframe report run.rec --mode "$1" --format folded --group-by thread 2>/dev/null |
        grep -E "$2" | cut -d ';' -f 1 | sort -u | wc -l
}

sample_count() {
    ./stopframe report run.rec --width 0 2>/dev/null | tr -d , |
        awk '$1 == "Samples" { count = $2 } END { print count + 0 }'
}

# Has the threads work while they are recorded, and rest before and after, so that the kernel's
# account of the recorded time is known however late the recording begins and ends.
check_busy_threads() {
    local threads=$1 looks=0 unrecorded_us before_us after_us
    echo "$threads busy threads on $cores cores"
    start_target ./spinners "$threads"
    unrecorded_us=$(scheduled_us)
    start_recorder
    until [ "$(threads_seen wait ';rest')" -eq "$threads" ]; do sleep 0.5; done
    before_us=$(scheduled_us)
    echo >&4
    until sleep 2 && [ "$(threads_seen cpu "$working")" -eq "$threads" ]; do
        [ $((looks += 1)) -lt 30 ] || fail "only $(threads_seen cpu "$working") threads were seen working"
    done
    # A thread's first stop is from another core, and must not be most of them.
    sleep $((1 + threads / cores))
    echo >&4
    until grep -q resting output; do sleep 0.1; done
    end_recorder
    after_us=$(scheduled_us)
    finish_target
    check_recording $((after_us - before_us)) $((after_us - unrecorded_us))
}

scheduled_us() {
    cat "/proc/$target"/task/*/schedstat | awk '{ ns += $1 } END { printf "%.0f\n", ns / 1000 }'
}

check_recording() {
    ./stopframe report run.rec --width 0 >summary
    grep '^Trust\|^Samples\|^Stacks\|^Stops' summary
    ./stopframe report run.rec --format folded | awk -v least_us="$1" -v most_us="$2" -v working="$working" '
        { all_us += $NF }
        $0 ~ working { whole_us += $NF }
        END {
            printf "CPU time %.0f us, by schedstat %.0f to %.0f, on whole stacks %.0f\n",
                all_us, least_us, most_us, whole_us
            exit !(all_us > 0.97 * least_us && all_us < 1.03 * most_us && whole_us > 0.9 * all_us)
        }' || fail "the CPU time is wrong, or not on whole stacks"
    local afar_percent
    afar_percent=$(grep '^Stops.*another core' summary | grep -o '[0-9.]*%' | sed 's/[.%].*//;q')
    if grep -q 'another core' summary && [ "${afar_percent:-100}" -ge 50 ]; then
        fail "most stops were from another core"
    fi
}

check_execs() {
    echo "a threaded program that execs in a loop"
    start_target ./lifecycles exec
    ./stopframe record -q -d 3 --max-overhead 100 -o run.rec -p "$target" 4>&- ||
        fail "record ended with status $?"
    finish_target
    [ "$(sample_count)" -gt 0 ] || fail "it has no samples"
}

[ "$QUICK" ] || check_busy_threads $(((cores + 3) / 4))
check_busy_threads "$cores"
[ "$QUICK" ] || check_busy_threads $((2 * cores))
check_execs
