// Package logs reads a Kubernetes audit log, or the logs of Argo CD's components, line by line. It keeps only the
// records that a filter wants, and a limited number of those, so that a log of any size takes the same memory.
package logs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

const (
	// maxLine is above the size of an audit record with the largest object twice.
	maxLine = 16 << 20
	// mostKept is how many writes, and how many events, are kept. The newest win.
	mostKept = 20_000
)

// Reader gathers the records of several logs.
type Reader struct {
	Filter snapshot.LogFilter
	// SawObject, if set, is given each wanted object of an audit log, so that its credentials can be masked.
	SawObject func(object.Object)

	log snapshot.Log
	// versions has the last version of each wanted object, to tell what the next write changed.
	versions map[object.Key]object.Object
	// kinds finds a kind by its group and plural.
	kinds map[schema.GroupResource]string
}

// Read reads one log to its end. It fails if no line is of a known form.
func (r *Reader) Read(ctx context.Context, in io.Reader) error {
	r.prepare()
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 1<<20), maxLine)
	known := false
	for lines.Scan() && ctx.Err() == nil {
		var at time.Time
		if line := lines.Bytes(); bytes.Contains(line, []byte(`"auditID"`)) {
			at = r.readAudit(line)
		} else {
			at = r.readComponent(line)
		}
		if !at.IsZero() && (r.log.Since.IsZero() || at.Before(r.log.Since)) {
			r.log.Since = at.UTC().Truncate(time.Second)
		}
		known = known || !at.IsZero()
	}
	switch err := cmp.Or(ctx.Err(), lines.Err()); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("a line is longer than the limit of %d MiB; give one record a line", maxLine>>20)
	case err == nil && !known:
		return errors.New("no line is a Kubernetes audit event or from Argo CD; " +
			"give one record a line, as text and not compressed")
	default:
		return err
	}
}

func (r *Reader) prepare() {
	if r.versions != nil {
		return
	}
	r.versions = map[object.Key]object.Object{}
	r.kinds = map[schema.GroupResource]string{}
	for _, kind := range r.Filter.Catalog.Kinds {
		r.kinds[schema.GroupResource{Group: kind.Group, Resource: kind.Plural}] = kind.Kind
	}
}

// Log returns what was kept.
func (r *Reader) Log() snapshot.Log { return r.log }

func (r *Reader) keepWrite(write snapshot.Write) {
	if !write.Time.Before(r.Filter.Since) {
		r.log.Writes = keep(r, r.log.Writes, write)
	}
}

// keep appends a record, and drops the older half of a list that is full.
func keep[T any](r *Reader, records []T, record T) []T {
	if len(records) == mostKept {
		records = slices.Delete(records, 0, mostKept/2)
		r.log.Dropped += mostKept / 2
	}
	return append(records, record)
}

// jsonPart drops what kubectl logs may put before a line.
func jsonPart(line []byte) []byte { return line[max(bytes.IndexByte(line, '{'), 0):] }
