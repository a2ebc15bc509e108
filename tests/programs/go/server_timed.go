// With this file, server.go adds up its handler's CPU time, and gives that and its own at /spent.
package main

import (
	"fmt"
	"net/http"
	"runtime"
	"sync/atomic"
	"syscall"
	"unsafe"
)

const processClock, threadClock = 2, 3

var handling atomic.Int64

func readClock(clock uintptr) int64 {
	var time syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clock, uintptr(unsafe.Pointer(&time)), 0)
	return time.Nano()
}

func init() {
	untimed := handler
	handler = func(response http.ResponseWriter, request *http.Request) {
		runtime.LockOSThread()
		start := readClock(threadClock)
		untimed(response, request)
		handling.Add(readClock(threadClock) - start)
		runtime.UnlockOSThread()
	}
	http.HandleFunc("/spent", func(response http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(response, "handler %d\nprocess %d\n", handling.Load(), readClock(processClock))
	})
}
