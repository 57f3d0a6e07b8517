package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// pollInterval is the time between two reads under --wait.
const pollInterval = time.Second

// ask reads the targets from a saved snapshot or from the cluster, and returns what question makes of them.
func ask[T any](
	p *program, cmd *cobra.Command, f *sourceFlags, targets []string, in engine.Input,
	question func(engine.Input) (T, error),
) (T, error) {
	// The question may be asked several times, each with more in the snapshot. The masker needs only the last.
	var last *snapshot.Snapshot
	defer func() { p.learn(last) }()
	recording := func(in engine.Input) (T, error) {
		last = in.Snapshot
		return question(in)
	}
	request := p.connected(f.request, targets)
	if f.from == "" {
		return askCluster(cmd.Context(), p, f, request, in, recording)
	}
	saved, err := p.selectFromSnapshot(f.from, request)
	if err != nil {
		var none T
		return none, err
	}
	in.Snapshot = saved
	return recording(in)
}

// askCluster is ask for a cluster. Under --wait it first waits for the controllers to catch up, and for Argo CD to see
// the commits of the input's checkouts.
func askCluster[T any](
	ctx context.Context, p *program, f *sourceFlags, request collect.Request, in engine.Input,
	question func(engine.Input) (T, error),
) (answer T, err error) {
	defer p.status.clear()
	go redact.Prepare()
	readOnce := func(ctx context.Context) (pending string, err error) {
		session, err := collect.Open(ctx, p.kube, request)
		if err != nil {
			return "", err
		}
		defer session.Close()
		in.Snapshot = session.Snapshot()
		if f.wait {
			if pending := engine.Pending(in); pending != "" {
				return pending, nil
			}
		}
		answer, err = engine.Ask(session, in, question)
		return "", err
	}
	if f.wait {
		err = awaitControllers(ctx, f.timeout, p.showProgress, readOnce)
		return answer, err
	}
	request.Progress = func(done, total int) {
		if total > 1 {
			p.showProgress(fmt.Sprintf("reading Applications: %d of %d", done, total))
		}
	}
	_, err = readOnce(ctx)
	return answer, err
}

// selectFromSnapshot returns the part of a saved snapshot that a request is about.
func (p *program) selectFromSnapshot(name string, request collect.Request) (*snapshot.Snapshot, error) {
	saved, err := p.openSnapshot(name)
	if err != nil {
		if name == "-" {
			name = "on standard input"
		}
		return nil, fmt.Errorf("cannot read the snapshot %s: %w", name, err)
	}
	return collect.Select(saved, *p.kube.Namespace, request)
}

func (p *program) openSnapshot(name string) (*snapshot.Snapshot, error) {
	in, err := p.openInput(name)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return snapshot.Read(in)
}

// openInput opens a file, or standard input for "-". Its errors leave the file's name to the caller.
func (p *program) openInput(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(p.In), nil
	}
	file, err := os.Open(name)
	if pathError, found := errors.AsType[*fs.PathError](err); found {
		return nil, pathError.Err
	}
	return file, err
}

// awaitControllers calls read until it says that nothing is pending, or the time is up.
func awaitControllers(
	ctx context.Context, timeout time.Duration, showProgress func(text string),
	read func(context.Context) (pending string, err error),
) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	waitingFor := "the cluster has not answered"
	for {
		pending, err := read(ctx)
		// A read that the timeout has cut short is incomplete, so its result is not used.
		if ctx.Err() == nil {
			if err != nil || pending == "" {
				return err
			}
			waitingFor = pending
			showProgress("waiting: " + pending)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting after %s: %s", timeout, waitingFor)
		case <-time.After(pollInterval):
		}
	}
}
