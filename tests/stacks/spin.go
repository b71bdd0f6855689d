package main

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
)

var sink int

//go:noinline
func leaf() {
	for round := 0; round < 100; round++ {
		sink += round
	}
}

//go:noinline
func outer() {
	fmt.Println("ready")
	for start := time.Now(); time.Since(start) < 2*time.Minute; {
		leaf()
	}
}

//go:noinline
func recurse(depth int) int {
	if depth == 0 {
		return sink
	}
	return recurse(depth-1) + 1
}

// Each new goroutine starts with a small stack, which the runtime moves as it grows.
func grow() {
	fmt.Println("ready")
	done := make(chan int)
	for start := time.Now(); time.Since(start) < 2*time.Minute; {
		go func() { done <- recurse(500) }()
		<-done
	}
}

// The collector works on the scheduler's stack, for the goroutine that calls it.
func collect() {
	type node struct{ next *node }
	var list *node
	for count := 0; count < 1000000; count++ {
		list = &node{list}
	}
	fmt.Println("ready")
	for start := time.Now(); time.Since(start) < 2*time.Minute; {
		runtime.GC()
	}
	runtime.KeepAlive(list)
}

// One thread sleeps in a goroutine's system call, and the others in the scheduler.
//
//go:noinline
func reader() {
	runtime.LockOSThread()
	fmt.Println("ready")
	syscall.Read(0, make([]byte, 1))
}

// The handler of SIGSEGV makes it seem to have called the runtime, which runs what it deferred.
//
//go:noinline
func fault(pointer *int) {
	defer outer()
	sink = *pointer
}

func main() {
	work := outer
	if len(os.Args) > 1 {
		work = map[string]func(){
			"grow": grow, "collect": collect, "sleep": reader, "fault": func() { fault(nil) },
		}[os.Args[1]]
	}
	done := make(chan bool)
	go func() { work(); done <- true }()
	<-done
}
