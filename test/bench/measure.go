package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// command is a command line, with what it must print and how it must end.
type command struct {
	kubeconfig string
	words      []string
	prints     []string
	status     int
}

// cost is the time by the clock, the processor time in seconds, and the peak memory.
type cost struct{ seconds, processor, mebibytes float64 }

// measure runs the commands in turn, so that all meet the same load, and returns their medians.
// The first round only warms the caches.
func (b *bench) measure(runs int, commands ...command) ([]cost, error) {
	samples := make([][]cost, len(commands))
	for range runs + 1 {
		for i, c := range commands {
			spent, err := b.run(c)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], spent)
		}
	}
	costs := make([]cost, len(commands))
	for i := range costs {
		median := func(of func(cost) float64) float64 {
			sorted := slices.SortedFunc(slices.Values(samples[i][1:]), func(a, b cost) int {
				return cmp.Compare(of(a), of(b))
			})
			return of(sorted[runs/2])
		}
		costs[i] = cost{
			seconds:   median(func(c cost) float64 { return c.seconds }),
			processor: median(func(c cost) float64 { return c.processor }),
			mebibytes: median(func(c cost) float64 { return c.mebibytes }),
		}
	}
	return costs, nil
}

// run measures one run of a command. The output goes to a file and not to this process's memory, because Linux counts
// a parent's memory into its child's peak.
func (b *bench) run(c command) (cost, error) {
	output, err := os.Create(filepath.Join(b.lab.Dir, "bench.out"))
	if err != nil {
		return cost{}, err
	}
	defer output.Close()
	var complaints bytes.Buffer
	// env(1) looks the program up in the lab's PATH.
	cmd := exec.CommandContext(b.ctx, "env", c.words...)
	cmd.Env = []string{"PATH=" + b.path, "HOME=" + b.lab.Dir, "KUBECONFIG=" + c.kubeconfig}
	if !slices.ContainsFunc(c.words, func(word string) bool { return strings.HasPrefix(word, "XDG_CACHE_HOME=") }) {
		// No run profits from an earlier one's renders, unless it names a cache of its own.
		if err := os.RemoveAll(filepath.Join(b.lab.Dir, ".cache", "argo-why")); err != nil {
			return cost{}, err
		}
	}
	cmd.Stdout = output
	cmd.Stderr = &complaints
	started := time.Now()
	err = cmd.Run()
	elapsed := time.Since(started)
	line := strings.Join(c.words, " ")
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != c.status {
		return cost{}, fmt.Errorf("%s did not end with status %d (%w): %s", line, c.status, err, &complaints)
	}
	if lacking := unprinted(output.Name(), c.prints); len(lacking) > 0 {
		return cost{}, fmt.Errorf("%s did not print %s: %s", line, lacking, &complaints)
	}
	processor := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return cost{elapsed.Seconds(), processor.Seconds(), peakMebibytes(cmd.ProcessState)}, nil
}

func unprinted(name string, wanted []string) []string {
	file, err := os.Open(name)
	if err != nil {
		return wanted
	}
	defer file.Close()
	wanted = slices.Clone(wanted)
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 8<<20)
	for len(wanted) > 0 && lines.Scan() {
		wanted = slices.DeleteFunc(wanted, func(text string) bool { return strings.Contains(lines.Text(), text) })
	}
	return wanted
}

func peakMebibytes(state *os.ProcessState) float64 {
	kibibytes := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		kibibytes /= 1024 // it counts bytes
	}
	return kibibytes / 1024
}
