package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// files measures check -f on a folder of Applications, and on one with ten times as many.
func (b *bench) files() error {
	var checks []command
	for _, count := range []int{1000, 10000} {
		dir := filepath.Join(b.lab.Dir, fmt.Sprint("files-", count))
		err := os.Mkdir(dir, 0o755)
		for i := range count {
			manifest := fmt.Sprintf(previewApplication, i, "path: app")
			if i%troubledEvery == 0 {
				manifest += "  ignoreDifferences: [{kind: Deployment, jsonPointers: [/spec/replicas]}]\n"
			}
			err = cmp.Or(err, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(manifest), 0o644))
		}
		if err != nil {
			return err
		}
		checks = append(checks, command{
			kubeconfig: os.DevNull,
			words:      []string{"kubectl", "argo-why", "check", "-f", dir, "-o", "json"},
			prints:     []string{`"ignore-group-mismatch"`},
			status:     1,
		})
	}
	costs, err := b.measure(slowRuns, checks...)
	if err == nil {
		b.row("`check -f`, 10000 files", "s", costs[1].seconds, "1000 files", costs[0].seconds, 11)
		b.row("`check -f`, 10000 files, memory", "MiB", costs[1].mebibytes, "1000 files", costs[0].mebibytes, 11)
	}
	return err
}
