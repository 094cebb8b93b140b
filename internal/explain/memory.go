package explain

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// heapBudget leaves room, within 256 MiB, for the pages of the binary.
const heapBudget = 184 << 20

// TuneCollector suits the garbage collector to a process that only explains. A
// small input is hardly collected at all, and a large one as often as it takes to
// stay within the budget. What the user has set in the environment stands.
func TuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(400)
		followLiveHeap(struct{}{})
	}
}

// followLiveHeap sets the memory limit, and runs again after each collection. An
// input with too much that is distinct cannot be held within the budget, and a
// limit below what is live would only make the collector run without a pause.
func followLiveHeap(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	liveBytes := int64(live[0].Value.Uint64())
	debug.SetMemoryLimit(max(heapBudget, liveBytes+liveBytes/5))
	// An object with a pointer is allocated by itself, so the next collection frees it.
	runtime.AddCleanup(new(*byte), followLiveHeap, struct{}{})
}
