// Package compat holds what earlier commits wrote to users' disks and clusters, and tests that it
// still opens. Its fixtures are never recorded again.
//
// In testdata/5397a91, the Application shop-root syncs the ApplicationSet shop, which generates
// shop-prod. snapshot.json.gz is `snapshot shop-prod`, and paused.json.gz is `snapshot -A` once the
// plan of `pause shop-prod` had been followed. Only the random name and the repository's URL were replaced.
package compat

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/argo-why/kubectl-argo-why/pkg/cmd"
)

func fixture(t *testing.T, name string) []byte {
	t.Helper()
	packed, err := os.ReadFile(filepath.Join("testdata", "5397a91", name+".json.gz"))
	check(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	text, err := io.ReadAll(reader)
	check(t, err)
	return text
}

// ask runs the plugin on a snapshot, and decodes its output.
func ask[T any](t *testing.T, snapshot []byte, args ...string) T {
	t.Helper()
	streams, stdin, stdout, stderr := genericiooptions.NewTestIOStreams()
	stdin.Write(snapshot)
	if status := cmd.Main(append(append([]string{"kubectl-argo_why"}, args...), "--from", "-"), streams); status != 0 {
		t.Fatalf("%s ended with status %d: %s", args, status, stderr)
	}
	return decode[T](t, stdout.Bytes())
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	check(t, json.Unmarshal(text, &value))
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
