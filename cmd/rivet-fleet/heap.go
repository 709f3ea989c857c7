package main

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// ballast adds a fixed amount to a heap of any size, unlike a higher GOGC. Its own pages, being untouched, take no memory.
var ballast atomic.Pointer[[16 << 20]byte]

// spaceOutCollections keeps the garbage collector from running every few dozen snapshots.
// Making the ballast would start one, so until the first is due, a higher GOGC stands in for it.
var spaceOutCollections = sync.OnceFunc(func() {
	runtime.AddCleanup(new([32]byte), func(usual int) {
		ballast.Store(new([16 << 20]byte))
		debug.SetGCPercent(usual)
	}, debug.SetGCPercent(500))
})
