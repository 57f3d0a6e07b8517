package source

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
)

// notHere matches the errors of what Argo CD may well render, and this program will not or cannot.
var notHere = regexp.MustCompile(`\b(run|done|rendered) here\b|are fetched$|cannot fetch|not on the PATH|too old|` +
	`within \d|than the limit|too deep or too large|than helm assumes|no --repo is`)

// IsFault reports whether a failure to render lies in the source, so that Argo CD fails on it too.
func IsFault(err error) bool {
	return err != nil && !notHere.MatchString(err.Error()) && !slices.ContainsFunc(
		[]error{ErrNoCheckout, ErrNeedsFetch, ErrPutOff, checkout.ErrIncomplete, context.Canceled},
		func(limit error) bool { return errors.Is(err, limit) })
}
