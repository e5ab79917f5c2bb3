// Runs one workload and prints the result as a line of JSON, as the C harness does.
package main

import (
	"fmt"
	"math"
	"math/bits"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const delayBits = 5

type thread struct {
	count                        int
	work, live                   float64
	random, checksum, operations uint64
	stepStart, longest           time.Duration
	weights                      [64 << delayBits]time.Duration
}

// A gate notes the time at which the last thread reaches it.
type gate struct {
	arrivals  sync.WaitGroup
	once      sync.Once
	wall, cpu time.Duration
}

var (
	launched         = time.Now()
	started, stopped gate
	sourceText       [256 + 512]byte
	workloads        = map[string]func(*thread){
		"trees": runTrees, "cache": runCache, "queue": runQueue, "splay": runSplay,
		"interpreter": runInterpreter,
	}
)

func must[T any](value T, err error) T {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	return value
}

func (g *gate) pass() {
	g.arrivals.Done()
	g.arrivals.Wait()
	g.once.Do(func() {
		var usage syscall.Rusage
		must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		g.wall, g.cpu = time.Since(launched), time.Duration(usage.Utime.Nano()+usage.Stime.Nano())
	})
}

func (t *thread) startTiming() {
	started.pass()
	t.stepStart = time.Since(launched)
}

func (t *thread) stopTiming() {
	stopped.pass()
}

func (t *thread) share(total float64) int {
	return int(math.Max(1, total/float64(t.count)))
}

func (t *thread) workShare(total float64) int {
	t.operations = uint64(t.share(total * t.work))
	return int(t.operations)
}

func (t *thread) liveShare(total float64) int {
	return t.share(total * t.live)
}

func (t *thread) endStep() {
	now := time.Since(launched)
	length := now - t.stepStart
	shift := bits.Len64(uint64(length|1<<delayBits)) - 1 - delayBits
	t.weights[shift<<delayBits+int(length>>shift)] += length
	if length > t.longest {
		t.longest = length
	}
	t.stepStart = now
}

func (t *thread) endOperation(index, period int) {
	if index%period == period-1 {
		t.endStep()
	}
}

func (t *thread) check(value uint64) {
	t.checksum = t.checksum*31 + value
}

func (t *thread) checkBytes(bytes []byte) {
	t.check(uint64(len(bytes) + int(bytes[0]) + int(bytes[len(bytes)-1])))
}

func (t *thread) randomBits() uint64 {
	t.random = t.random*6364136223846793005 + 1442695040888963407
	return t.random >> 32
}

func (t *thread) randomBelow(limit int) int {
	return int(t.randomBits() * uint64(limit) >> 32)
}

func newBytes(size int, seed uint64) []byte {
	return clone(sourceText[seed%256:][:size])
}

func clone(bytes []byte) []byte {
	result := make([]byte, len(bytes))
	copy(result, bytes)
	return result
}

func (t *thread) merge(other *thread) {
	t.check(other.checksum)
	t.operations += other.operations
	for i := range t.weights {
		t.weights[i] += other.weights[i]
	}
	if other.longest > t.longest {
		t.longest = other.longest
	}
}

func (t *thread) percentile(percent float64) time.Duration {
	var total, covered time.Duration
	for i := range t.weights {
		total += t.weights[i]
	}
	for i := range t.weights {
		shift := int(math.Max(0, float64(i>>delayBits-1)))
		end := time.Duration(i-shift<<delayBits+1)<<shift - 1
		if end >= t.longest {
			break
		}
		if covered += t.weights[i]; float64(covered) >= float64(total)*percent/100 {
			return end
		}
	}
	return t.longest
}

func peakMiB() float64 {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
}

func (t *thread) printResult() {
	fmt.Printf(`{"checksum":"%016x","operations":%d,"setup_s":%.6f,"wall_s":%.6f,"cpu_s":%.6f,"peak_mib":%.1f`,
		t.checksum, t.operations, started.wall.Seconds(), (stopped.wall - started.wall).Seconds(),
		(stopped.cpu - started.cpu).Seconds(), peakMiB())
	for _, percent := range []float64{50, 75, 90, 95, 99, 99.5, 99.9, 99.99} {
		fmt.Printf(`,"p%g_us":%.2f`, percent, t.percentile(percent).Seconds()*1e6)
	}
	fmt.Printf(",\"max_us\":%.2f}\n", t.longest.Seconds()*1e6)
}

func run(workload func(*thread), count int, work, live float64) {
	var running sync.WaitGroup
	running.Add(count)
	started.arrivals.Add(count)
	stopped.arrivals.Add(count)
	threads := make([]thread, count)
	for i := range threads {
		threads[i] = thread{count: count, work: work, live: live, random: uint64(i + 1)}
		go func(t *thread) {
			defer running.Done()
			workload(t)
		}(&threads[i])
	}
	running.Wait()
	for i := 1; i < count; i++ {
		threads[0].merge(&threads[i])
	}
	threads[0].printResult()
}

func main() {
	for i := range sourceText {
		sourceText[i] = byte(i)
	}
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "--list":
		var entries []string
		for _, name := range []string{"trees", "cache", "queue", "splay", "interpreter"} {
			entries = append(entries, `{"suite":"core","name":"`+name+`"}`)
		}
		fmt.Println("[" + strings.Join(entries, ",") + "]")
	case len(args) == 4 && workloads[args[0]] != nil && must(strconv.Atoi(args[1])) > 0:
		run(workloads[args[0]], must(strconv.Atoi(args[1])), must(strconv.ParseFloat(args[2], 64)),
			must(strconv.ParseFloat(args[3], 64)))
	default:
		must(0, fmt.Errorf("arguments: --list | WORKLOAD THREADS WORK-FACTOR LIVE-FACTOR"))
	}
}
