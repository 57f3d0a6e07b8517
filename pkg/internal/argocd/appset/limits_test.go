package appset

import (
	"errors"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

func TestTemplateLimits(t *testing.T) {
	for _, text := range []string{
		`{{range 100000000000}}{{end}}`,
		`{{repeat 9000000000 "x"}}`,
		`{{repeat (mul 90000 100000 | int) .name}}`,
		`{{range until 1000}}{{range until 1000}}{{range until 1000}}{{end}}{{end}}{{end}}`,
		`{{until 9000000000}}`, `{{seq 1 9000000000}}`, `{{randAlphaNum 9000000000}}`, `{{indent 9000000000 "x"}}`,
		`{{$s := "x"}}{{range 60}}{{$s = print $s $s}}{{end}}`,
		`{{$l := list 1}}{{range 60}}{{$l = list $l $l}}{{end}}{{toJson $l}}`,
		`{{$d := dict}}{{set $d "self" $d}}`,
		`{{define "a"}}{{if lt . 60}}{{template "a" add1 .}}{{template "a" add1 .}}{{end}}{{end}}{{template "a" 0}}`,
		`{{$s := repeat 1000000 "x"}}{{replace "x" $s $s}}`,
		`{{$s := repeat 1000000 "x"}}{{range 1000}}{{$s}}{{end}}`,
	} {
		if _, err := replace(text, Params{"name": "api"}, true, nil); !errors.Is(err, ErrPastLimit) {
			t.Errorf("%s gives %v", text, err)
		}
	}
	got, err := replace(`{{$_ := set . "n" (add .n 1)}}{{.n}} {{range until 3}}{{repeat . "x"}},{{end}}`,
		Params{"n": 1}, true, nil)
	if got != "2 ,x,xx," || err != nil {
		t.Errorf("an ordinary template gives %q, %v", got, err)
	}
}

func TestTemplatesInsideGeneratorsAreLimited(t *testing.T) {
	doc, _ := object.Decode([]byte(`{"spec": {"goTemplate": true, "generators": [{"matrix": {"generators": [
		{"list": {"elements": [{"n": "9000000000"}]}},
		{"list": {"elements": [], "elementsYaml": "{{repeat (int .n) \"x\"}}"}}]}}]}}`))
	set, err := argocd.NewApplicationSet(doc, argocd.ApplicationSetStatus{})
	if err != nil {
		t.Fatal(err)
	}
	if err := Render(set, Inputs{Install: &argocd.Install{}}).Err; !errors.Is(err, ErrPastLimit) {
		t.Errorf("got %v", err)
	}
}
