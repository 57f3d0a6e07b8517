package manifests

import (
	"crypto/sha256"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/lru"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/yamledit"
)

// These bound the memory of recent documents.
const (
	mostRecent    = 1024
	largestRecent = 256 << 10
)

// recent has the values of the documents that were decoded last, by a digest of their text. A search renders a source
// many times, and few of its documents differ from one rendering to the next.
var recent = lru.New(mostRecent)

// decodeOnce is decode for a document that may have been seen before. The caller gets a value of its own.
func decodeOnce(document []byte, checker *checker) (any, *fault) {
	digest := sha256.Sum256(document)
	if known, found := recent.Get(digest); found {
		return runtime.DeepCopyJSONValue(known), nil
	}
	expanded := checker.expanded
	value, _, fault := decode(document, checker)
	// Aliases count against the limit of each stream anew.
	if fault == nil && checker.expanded == expanded && len(document) <= largestRecent {
		recent.Add(digest, runtime.DeepCopyJSONValue(value))
	}
	return value, fault
}

// Value is yamledit.Decode for a document that ParseLenient has accepted, and so has probably left among the recent.
func Value(document []byte) (any, error) {
	if known, found := recent.Get(sha256.Sum256(document)); found {
		return runtime.DeepCopyJSONValue(known), nil
	}
	return yamledit.Decode(document)
}
