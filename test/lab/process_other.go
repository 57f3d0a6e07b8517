//go:build !linux

package lab

import "syscall"

// childAttributes leaves a child in this process group: with no parent-death signal, Ctrl-C must reach it.
func childAttributes() *syscall.SysProcAttr { return nil }
