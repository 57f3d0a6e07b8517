package process

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	pollInterval  = 25 * time.Millisecond
	hasNamespaces = true
)

// attributes makes a program die with this one, even by SIGKILL. Offline, it gets an empty network namespace, for which
// an ordinary user needs a user namespace too.
//
// Go would then copy this process's memory, because the child may have to wait for its user IDs to be mapped. That
// doubled the cost of a run of helm. Files open without a mapping, so there is none, and the memory is shared as usual.
func attributes(offline bool) *syscall.SysProcAttr {
	wanted := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if offline {
		wanted.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_VFORK | syscall.CLONE_VM
	}
	return wanted
}

// treeOf lists a process and its descendants.
func treeOf(pid int) []usage {
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)) // empty once it has ended
	var size, resident int64
	if _, err := fmt.Sscan(string(statm), &size, &resident); err != nil {
		return nil
	}
	tree := []usage{{pid, resident * int64(os.Getpagesize())}}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is well formed
	for _, list := range lists {
		children, _ := os.ReadFile(list) // empty once the thread has ended
		for word := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(word); err == nil {
				tree = append(tree, treeOf(child)...)
			}
		}
	}
	return tree
}
