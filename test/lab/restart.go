package lab

import (
	"context"
	"errors"
	"slices"

	"k8s.io/client-go/rest"
)

// RestartAPIServer kills the API server of a lab that this process started, calls meanwhile, and starts it again.
func (l *Lab) RestartAPIServer(ctx context.Context, meanwhile func()) error {
	l.children.mu.Lock()
	running := slices.Clone(l.children.all)
	l.children.mu.Unlock()
	for _, old := range slices.Backward(running) {
		if old.name != "kube-apiserver-lab" {
			continue
		}
		if err := old.cmd.Process.Kill(); err != nil {
			return err
		}
		<-old.exited
		meanwhile()
		client, err := rest.HTTPClientFor(l.Config)
		if err != nil {
			return err
		}
		server, err := l.spawn(old.name, old.cmd.Path, nil, old.cmd.Args[1:]...)
		if err != nil {
			return err
		}
		return server.await(ctx, answers(client, l.APIServer+"/readyz"))
	}
	return errors.New("another process runs this lab's API server")
}
