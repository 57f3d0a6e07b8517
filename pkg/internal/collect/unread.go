package collect

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// unread gathers what could not be read, one line for all the things of a sort that share a reason.
type unread struct {
	mu    sync.Mutex
	lines map[[2]string]*unreadLine
}

type unreadLine struct {
	names     []string
	essential bool
}

// Whether a check could miss a fault for want of something.
const (
	essential = true
	optional  = false
)

// add records, say, the sort "Secret" with the name "prod/api". The name may be empty.
func (u *unread) add(sort, name, reason string, essential bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	key := [2]string{sort, reason}
	if u.lines == nil {
		u.lines = map[[2]string]*unreadLine{}
	}
	if u.lines[key] == nil {
		u.lines[key] = &unreadLine{}
	}
	line := u.lines[key]
	line.names, line.essential = append(line.names, name), line.essential || essential
}

func (u *unread) list() []snapshot.Unread {
	u.mu.Lock()
	defer u.mu.Unlock()
	var list []snapshot.Unread
	for key, line := range u.lines {
		what := strings.TrimSpace(key[0] + " " + phrase.List(distinct(line.names...)))
		list = append(list, snapshot.Unread{
			Unread: report.Unread{What: what, Reason: key[1]}, Essential: line.essential,
		})
	}
	slices.SortFunc(list, func(a, b snapshot.Unread) int {
		return cmp.Or(strings.Compare(a.What, b.What), strings.Compare(a.Reason, b.Reason))
	})
	return list
}
