package collect

import (
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

func TestASecretThatDoesNotExist(t *testing.T) {
	if got := liveResource(object.Key{Kind: "Secret", Name: "absent"}, nil); got.Live != nil || got.StringData != nil {
		t.Errorf("got %+v", got)
	}
}
