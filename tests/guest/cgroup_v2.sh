#!/bin/sh
# A quota and a cpuset in cgroup v2, set on the parent of the cgroup that the target is in.
# needs: split
set -eu
top=/sys/fs/cgroup
echo '+cpu +cpuset' >$top/cgroup.subtree_control
mkdir $top/pod $top/pod/app

# The target runs until its input closes.
mkfifo input
./split <input >/dev/null &
target=$!
exec 3>input
echo $target >$top/pod/app/cgroup.procs

record() {
	./stopframe record -q -p $target -d 2 -o run.rec 3>&-
	./stopframe report --width 0 run.rec >summary
}

fail() {
	echo "$1:"
	cat summary
	exit 1
}

expect() {
	grep -q "$1" summary || fail "the summary lacks '$1'"
}

record
! grep -qiE 'quota|throttl|cpuset' summary || fail "the summary names a limit where there is none"

echo 0 >$top/pod/cpuset.cpus
record
expect 'of 1 core (its cpuset)'

echo '25000 100000' >$top/pod/cpu.max
record
expect '^Quota  *cgroup /pod may use 0.25 cores, and was throttled in [1-9]'
expect "for a core, because of a cgroup's quota"
expect "of 0.25 cores (its cgroup's quota)"

exec 3>&-
wait $target
