//go:build unix

package fleet_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"hostmux/scripts/testbed"
)

var transferMiB = flag.Int64("transfer-mib", 1024, "the size of BenchmarkTransferFile's file")

func BenchmarkTransferFile(b *testing.B) {
	benchmarkBesideSCP(b, func(path string) { plantNoise(b, path, *transferMiB<<20) })
}

func BenchmarkTransferTree(b *testing.B) {
	benchmarkBesideSCP(b, func(path string) {
		for i := range 5000 {
			plantFile(b, fmt.Sprintf("%s/%d/%d", path, i/100, i), strings.Repeat("x", 200+i%2000), 0o644)
		}
	})
}

// benchmarkBesideSCP takes turns with scp, which also gets an open connection.
// x-scp is the speed relative to it, and x-scp-cpu the same by the processor time
// of this process, scp, both masters and the server.
func benchmarkBesideSCP(b *testing.B, plant func(path string)) {
	for name, way := range map[string]func(transferRig) transferWay{"upload": transferRig.up, "download": transferRig.down} {
		b.Run(name, func(b *testing.B) {
			w := way(newTransferRig(b, testbed.Options{SSHDConfig: []string{"Subsystem sftp internal-sftp"}}))
			source, destination := w.from+"/source", w.to+"/copy"
			plant(source)
			must(b, w.Connect(b.Context(), ""))
			socket := filepath.Join(filepath.Dir(w.host.Home), "scp")
			master := w.host.Command("cat", "-M", "-S", socket)
			hold, err := master.StdinPipe()
			must(b, err)
			must(b, master.Start())
			defer func() { _, _ = hold.Close(), master.Wait() }()
			eventually(b, "scp's master listens", func() bool { _, err := os.Stat(socket); return err == nil })
			from, to := source, w.host.Alias+":"+destination
			if w.direction == testbed.ToClient {
				from, to = w.host.Alias+":"+source, destination
			}

			var wall, cpu [2]time.Duration
			for b.Loop() {
				for i, run := range []func(){
					func() { w.mustCopy(b, "source", "copy") },
					func() {
						must(b, exec.Command("scp", "-rq", "-F", w.host.Target().SSHConfigFile, "-o", "ControlPath="+socket, from, to).Run())
					},
				} {
					used, start := transferCPU(b), time.Now()
					run()
					wall[i] += time.Since(start)
					cpu[i] += transferCPU(b) - used
					must(b, os.RemoveAll(destination))
				}
			}
			var usage syscall.Rusage
			must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
			b.ReportMetric(float64(wall[0].Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(float64(wall[1])/float64(wall[0]), "x-scp")
			b.ReportMetric(float64(cpu[1])/float64(cpu[0]), "x-scp-cpu")
			b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
		})
	}
}

// transferCPU is the processor time of this process and all its descendants.
func transferCPU(b *testing.B) time.Duration {
	if runtime.GOOS != "linux" {
		b.Skip("needs /proc")
	}
	const tick = 10 * time.Millisecond
	children, used := map[int][]int{}, map[int]time.Duration{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, _ := os.ReadFile(path)
		var pid, parent int
		var own, system, reaped, reapedSystem time.Duration
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) < 15 {
			continue
		}
		line := filepath.Base(filepath.Dir(path)) + " " + fields[1] + " " + strings.Join(fields[11:15], " ")
		_, err := fmt.Sscan(line, &pid, &parent, &own, &system, &reaped, &reapedSystem)
		must(b, err)
		children[parent], used[pid] = append(children[parent], pid), (own+system+reaped+reapedSystem)*tick
	}
	var total time.Duration
	for queue := []int{os.Getpid()}; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		total += used[queue[0]]
	}
	return total
}
