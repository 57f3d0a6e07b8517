package checks

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Proposal is a fix as a check sees it: which value it wants where.
type Proposal struct {
	Title   string
	Role    Role
	Changes []Change
	Sync    *Sync
	// Terminate ends the running operation, before any other step.
	Terminate bool
	// Releases is set when shipping what Git holds is the point, and no side effect.
	Releases bool
	// Delete lists live objects to delete, before any sync.
	Delete []object.Key

	// Destructive deletes something.
	Destructive bool
	// Unverifiable is set when a trial cannot show the finding gone.
	Unverifiable bool
	Cautions     []string
}

// Change is edits to one object.
type Change struct {
	Key   object.Key
	Edits []object.Edit
	Layer Layer
	// Narrower has the same effect on this Application, and may have none on others from its template.
	Narrower []object.Edit
}

// Sync asks for a sync of some objects, or of all when there are none.
type Sync struct {
	Resources []object.Key
	Prune     bool
}

func (p Proposal) WithCaution(format string, args ...any) Proposal {
	p.Cautions = append(slices.Clip(p.Cautions), fmt.Sprintf(format, args...))
	return p
}

func (p Proposal) WithRole(role Role) Proposal {
	p.Role = role
	return p
}

func (p Proposal) AsUnverifiable() Proposal {
	p.Unverifiable = true
	return p
}

// Role says when a plan takes a proposal.
type Role int

// The roles.
const (
	Remedy Role = iota
	// Repair restores what the user's own rule was meant to do, and comes first.
	Repair
	// KeepGit and KeepLive are taken on --keep.
	KeepGit
	KeepLive
	// Choice is offered, and never planned.
	Choice
)

// And returns a proposal that makes both sets of changes.
func (p Proposal) And(other Proposal) Proposal {
	p.Title, p.Changes = p.Title+", and "+other.Title, slices.Concat(p.Changes, other.Changes)
	p.Cautions = slices.Concat(p.Cautions, other.Cautions)
	return p
}
