package collect

import (
	"errors"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/argocdserver"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// fromServer takes a read's comparison from argocd-server.
func (c *collector) fromServer(read *appRead) {
	// argocd-server reads the same entry, and answers a miss by writing to the Application.
	if _, seen := errors.AsType[entryError](errors.Join(read.failures...)); seen {
		return
	}
	client, err := c.argoServer()
	if down := c.serverDown.Load(); down != nil {
		err = *down
	}
	if err == nil && c.login == nil {
		err = client.SameApplication(c.ctx, read.app)
	}
	if err == nil {
		err = c.compareOnServer(client, read)
	}
	if errors.Is(err, errStale) {
		c.catchUp([]*appRead{read})
		err = c.compareOnServer(client, read)
	}
	if _, unreachable := errors.AsType[argocdserver.Unreachable](err); unreachable {
		c.serverDown.Store(&err)
	}
	if err != nil {
		read.failures = append(read.failures, err)
	} else {
		read.reason = read.failure()
	}
}

func (c *collector) compareOnServer(client *argocdserver.Client, read *appRead) (err error) {
	var comparison, tree []byte
	together(func() { comparison, err = client.Comparison(c.ctx, read.app.Key) }, func() {
		// Without a tree, health is worked out here.
		if read.wantsTree() && c.login != nil {
			tree, _ = c.login.tree(read.app.Key)
		} else if read.wantsTree() {
			tree, _ = client.Tree(c.ctx, read.app.Key)
		}
	})
	if err != nil {
		return err
	}
	fetched := func() ([]byte, error) { return comparison, nil }
	if err := c.useComparison(read, report.EvidenceServer, fetched, tree); err != nil {
		return entryError{err}
	}
	return nil
}
