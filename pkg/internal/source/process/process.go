// package process runs other programs so that they can be stopped: under limits on memory and time, and together with
// the programs that they start.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"time"
)

// ErrPastLimit is in the error of a program that was stopped for what it used.
var ErrPastLimit = errors.New("the limit")

// Limits is what one run may use.
type Limits struct {
	// Memory is in bytes of resident memory.
	Memory int64
	Time   time.Duration
}

// usage is the resident memory of one process, in bytes.
type usage struct {
	pid    int
	memory int64
}

// Command is exec.CommandContext, except that the end of ctx also kills what the program has started.
func Command(ctx context.Context, program string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, arguments...)
	command.Cancel = func() error { return kill(command.Process) }
	command.WaitDelay = time.Second
	return command
}

// kill ends a process and its descendants. A process group would be simpler, but Ctrl-C and ssh's prompts reach only
// the terminal's own group.
func kill(top *os.Process) error {
	tree := treeOf(top.Pid)
	err := top.Kill()
	for _, member := range tree {
		if member.pid == top.Pid {
			continue
		}
		if descendant, err := os.FindProcess(member.pid); err == nil {
			_ = descendant.Kill() // it may have ended
		}
	}
	return err
}

// firstPoll is too short for a program to start and fill its memory, and longer than most runs take.
const firstPoll = 100 * time.Millisecond

// Watch calls stop when a process and its descendants pass a limit. It returns then, or when ctx ends. Memory is
// polled, because only Linux enforces a resource limit on it.
func (l Limits) Watch(ctx context.Context, pid int, stop context.CancelCauseFunc) {
	deadline := time.After(l.Time)
	for pause := firstPoll; ; pause = pollInterval {
		select {
		case <-ctx.Done():
			return
		case <-deadline:
			stop(fmt.Errorf("it takes longer than %w of %g s", ErrPastLimit, l.Time.Seconds()))
			return
		case <-time.After(pause):
		}
		var memory int64
		for _, member := range treeOf(pid) {
			memory += member.memory
		}
		if memory > l.Memory {
			stop(l.outOfMemory())
			return
		}
	}
}

func (l Limits) outOfMemory() error {
	return fmt.Errorf("it needs more memory than %w of %d MiB", ErrPastLimit, l.Memory>>20)
}

var (
	allocationFailed = regexp.MustCompile(`(?m)^fatal error: .*(out of memory|cannot allocate memory)`)
	stackOverflowed  = regexp.MustCompile(`(?m)^runtime: goroutine stack exceeds (\d+)-byte limit`)
)

// Crash returns the limit that a Go program died of, going by its standard error, or nil. One large allocation can
// fail before Watch sees it.
func (l Limits) Crash(stderr []byte) error {
	switch {
	case allocationFailed.Match(stderr):
		return l.outOfMemory()
	case stackOverflowed.Match(stderr):
		return fmt.Errorf("it nests deeper than %w of the stack, as with an anchor that contains itself", ErrPastLimit)
	}
	return nil
}
