// SPDX-License-Identifier: GPL-2.0

// It computes below more calls than the copy of a stack holds.
package main

import (
	"runtime"
	"syscall"
)

const milliseconds = 100

var sum int

//go:noinline
func spin() {
	for i := 0; i < 100000; i++ {
		sum += i
	}
}

func inlined() {
	spin()
	sum++
}

func userTime() syscall.Timeval {
	var usage syscall.Rusage

	syscall.Getrusage(syscall.RUSAGE_THREAD, &usage)
	return usage.Utime
}

//go:noinline
func descend(calls int) {
	var locals [64]int

	locals[calls] = sum
	if calls > 1 {
		descend(calls - 1)
	} else {
		// Time can pass in one leap, with no sample in it, so it counts milliseconds that it saw.
		for seen, last := 0, int64(0); seen < milliseconds; {
			inlined()
			if now := int64(userTime().Usec) / 1000; now != last {
				seen, last = seen+1, now
			}
		}
	}
	sum += locals[sum&63]
}

func main() {
	calls := 40
	// There Go 1.19 leaves the frame pointers behind when it moves a stack, so this one must fit.
	if runtime.GOARCH == "arm64" {
		calls = 16
	}
	descend(calls)
}
