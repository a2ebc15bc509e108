// Go's runtime preempts with SIGURG, dies of a stray SIGTRAP, and sets its handlers without the C
// library. Built once alone and once linked against the C library.
package main

import (
	"fmt"
	"runtime"
	"time"
)

var sink []byte

//go:noinline
func marked_work() (sum int) {
	for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
		sink = make([]byte, 65536)
		for i := 0; i < 1000000; i++ {
			sum += i
		}
	}
	return sum
}

func main() {
	done := make(chan int)
	go func() { done <- marked_work() }()
	for i := 0; i < 5; i++ {
		runtime.GC()
	}
	<-done
	fmt.Println("ok")
}
