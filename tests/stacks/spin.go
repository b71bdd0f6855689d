package main

import (
	"fmt"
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

func main() {
	done := make(chan bool)
	go func() { outer(); done <- true }()
	<-done
}
