#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Usage, in the guest: cases.sh RUNS PATTERN [PROGRAM]
#
# Leaves a record of each run in /out, and in /out/expected a line "CASE KINDS PLACE" for each case.
# "PROGRAM list" prints such lines for further cases, and "PROGRAM CASE" runs one.
set -eu

runs=$1
pattern=$2
cgroups=/sys/fs/cgroup
cgroup=.
export TMPDIR=/disk

[ -e /disk/lost+found ] || {
	echo "cases.sh: this changes cgroups, so it runs only in the guest" >&2
	exit 2
}
echo +cpu +memory >$cgroups/cgroup.subtree_control
mkdir -p $cgroups/quota-throttled $cgroups/memory-throttled
echo 10000 20000 >$cgroups/quota-throttled/cpu.max
echo 24M >$cgroups/memory-throttled/memory.high
cd /disk

# FINDINGS_FROM names a source to use in place of the module. Only tracepoints need root.
recorder="khprof-dump record"
if [ -n "${FINDINGS_FROM:-}" ]; then
	rmmod khprof
	chmod 1777 /disk /out
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	[ "$FINDINGS_FROM" != procfs ] || echo 3 >/proc/sys/kernel/perf_event_paranoid
	[ "$FINDINGS_FROM" = tracepoints ] || recorder="/usr/bin/setpriv --reuid=1000 --regid=1000 --clear-groups $recorder"
fi

launch() (
	echo 0 >"$cgroups/$cgroup/cgroup.procs"
	exec "$@" </dev/null >/dev/null 2>&1
)

# try HOW CASE KINDS PLACE COMMAND...
#
# With HOW "both", every second run is not recorded, but read afterwards from the module.
try() {
	how=$1 name=$2
	echo "$name" | grep -Eq "$pattern" || return 0
	echo "$name $3 $4" >>/out/expected
	[ -d "$cgroups/$3" ] && cgroup=$3 || cgroup=.
	shift 4
	for run in $(seq "$runs"); do
		if [ "$how" = both ] && [ -z "${FINDINGS_FROM:-}" ] && [ $((run % 2)) = 0 ]; then
			launch "$@"
			khprof-dump show --format json -o "/out/$name.$run.json"
		else
			# shellcheck disable=SC2086 # a command and its arguments
			launch $recorder -o "/out/$name.$run.json" -- "$@" || true
		fi
	done
}

for program in bottleneck bottleneck_styles; do
	$program | while read -r kind shape; do
		if [ "$kind" = uninstrumented ]; then
			try both "$program-$kind-$shape" cpu-bound bottleneck $program "$kind" "$shape" 1000
		else
			try both "$program-$kind-$shape" "$kind" planted $program "$kind" "$shape" 1000
		fi
	done
done
for program in hindrance ${3:+"$3"}; do
	"$program" list | while read -r name kinds place; do
		try both "${program##*/}-$name" "$kinds" "$place" "$program" "$name"
	done
done

# Programs from Debian, which have no spans.

functions() {
	seq "$1" | sed 's/.*/int f&(int *v) { int s = 0; while (*v) s += *v++ * &; return s; }/'
}

for file in 1 2 3 4 5 6; do
	functions 2 >small$file.c
done
functions 60 >large.c
printf 'all: %s\n%%.o: %%.c\n\tgcc -O2 -c $<\n' "$(echo small?.c large.c | sed 's/\.c/.o/g')" >Makefile
seq 150 | sed 's/.*/INSERT INTO t VALUES (&);/; 1i DROP TABLE IF EXISTS t; CREATE TABLE t (n);' >commits.sql
cat >gil.py <<'END'
import threading
threads = [threading.Thread(target=lambda: sum(i * i for i in range(500000))) for _ in range(3)]
for thread in threads: thread.start()
for thread in threads: thread.join()
END
cat >redis.sh <<'END'
redis-server --save '' --appendonly yes --appendfsync always &
until redis-cli ping; do sleep 0.1; done
redis-benchmark -t set -c 1 -n 1500
redis-cli shutdown
wait
END

try record debian-gzip cpu-bound gzip sh -c 'tar c /usr/include/linux/[a-i]* | gzip -9 | sha256sum'
try record debian-xz cpu-bound xz sh -c 'tar c /usr/include/linux/net* | xz -6 | sha256sum'
try record debian-make imbalance cc1 make -B -j4
try record debian-sqlite3 storage-bound sqlite3 sqlite3 commits.db '.read commits.sql'
try record debian-python-threads lock-bound python3 python3 -S gil.py
try record debian-python-sleep sleep-bound python3 python3 -S -c 'import time; time.sleep(2)'
try record debian-redis-idle idle redis-server timeout 3 redis-server --save ''
try record debian-redis-always storage-bound redis-server sh redis.sh
if echo debian-redis-benchmark | grep -Eq "$pattern"; then
	redis-server --save '' --daemonize yes >/dev/null
	until redis-cli ping >/dev/null 2>&1; do sleep 0.1; done
	try record debian-redis-benchmark syscall-bound,network-bound redis-benchmark \
		redis-benchmark -t get -n 8000
fi
