// Go calls C, which sleeps or calls Go. On x86 it uses the frame pointer's register for its own ends.
package main

/*
#include <unistd.h>

extern void inGo(void);

__attribute__((noinline)) static void in_c(void)
{
	inGo();
	__asm__ volatile("");
}

__attribute__((noinline)) static void sleep_in_c(void)
{
	char byte;
#ifdef __x86_64__
	__asm__ volatile("mov $1, %%ebp" ::: "rbp");
#endif
	while (read(0, &byte, 1) > 0)
		continue;
}
*/
import "C"

import (
	"fmt"
	"os"
	"time"
)

var sink int

//export inGo
func inGo() {
	for round := 0; round < 100000; round++ {
		sink += round
	}
}

func main() {
	fmt.Println("ready")
	if len(os.Args) > 1 {
		C.sleep_in_c()
		return
	}
	for start := time.Now(); time.Since(start) < 2*time.Minute; {
		C.in_c()
	}
}
