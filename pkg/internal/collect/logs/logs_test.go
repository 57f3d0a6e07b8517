package logs

import (
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const (
	auditLine = `{"auditID":"1","stage":"ResponseComplete","verb":"delete","user":{"username":"on-call"},` +
		`"objectRef":{"resource":"configmaps","namespace":"prod","name":"settings"},"responseStatus":{"code":200},` +
		`"stageTimestamp":"2026-03-02T10:00:00.123456Z"}`
	pruneMessage = `Adding resource result, status: 'Pruned', phase: 'Succeeded', message: 'pruned'`
	jsonLine     = `{"application":"api","kind":"ConfigMap","name":"settings","namespace":"prod","msg":"` +
		pruneMessage +
		`","time":"2026-03-02T10:00:00Z"}`
	logfmtLine = `time="2026-03-02T10:00:00Z" level=info msg="` + pruneMessage +
		`" application=argocd/api kind=ConfigMap name=settings namespace=prod`
)

func newReader() *Reader {
	return &Reader{Filter: snapshot.LogFilter{
		Object:  func(key object.Key) (object.Key, bool) { return key, key.Name == "settings" },
		App:     func(string) bool { return true },
		Catalog: kinds.BuiltIn(),
	}}
}

func TestEachFormGivesTheDeletion(t *testing.T) {
	for name, c := range map[string]struct{ text, by string }{
		"audit":        {auditLine, "on-call"},
		"JSON":         {jsonLine, "a sync of api"},
		"logfmt":       {logfmtLine, "a sync of api"},
		"BOM and CRLF": {"\ufeff" + auditLine + "\r\n\r\n", "on-call"},
		"a prefix":     {"[pod/controller] " + jsonLine, "a sync of api"},
		"other lines": {"starting\n{\n" + strings.ReplaceAll(auditLine, "settings", "other") + "\n" + auditLine,
			"on-call"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReader()
			if err := r.Read(t.Context(), strings.NewReader(c.text)); err != nil {
				t.Fatal(err)
			}
			writes := r.log.Writes
			if len(writes) != 1 || writes[0].Type != report.EventDeleted || writes[0].By != c.by {
				t.Errorf("got %+v", writes)
			}
		})
	}
}

func TestARefusedRequestIsNoWrite(t *testing.T) {
	r := newReader()
	if err := r.Read(t.Context(), strings.NewReader(strings.Replace(auditLine, "200", "403", 1))); err != nil {
		t.Fatal(err)
	}
	if len(r.log.Writes) > 0 {
		t.Errorf("got %+v", r.log.Writes)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "no line is",
		"\x1f\x8b\x08\x00":             "not compressed",
		strings.Repeat("x", maxLine+1): "limit of 16 MiB",
	} {
		if err := newReader().Read(t.Context(), strings.NewReader(text)); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
