package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/redis/go-redis/v9"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Upgrade stops Argo CD, applies the stock manifests of another release, and starts that on the same cluster. Redis is
// emptied, as its new pod would be. It works in a lab that this process started.
func (l *Lab) Upgrade(ctx context.Context, version string) error {
	if err := requireIsolation(version); err != nil {
		return err
	}
	l.children.mu.Lock()
	running := slices.Clone(l.children.all)
	l.children.mu.Unlock()
	for _, old := range running {
		if slices.ContainsFunc(l.components, func(c component) bool { return c.name == old.name }) {
			_ = old.cmd.Process.Kill() // it may have ended
			<-old.exited
		}
	}
	l.Version = version
	l.Path = l.release("") + string(os.PathListSeparator) + tool("")
	stock, err := os.ReadFile(l.release("install.yaml"))
	if err != nil {
		return err
	}
	objects, err := decode(string(stock))
	if err != nil {
		return err
	}
	in := &installation{
		params:    map[string]string{"application.namespaces": AppNamespaces},
		templates: map[string]corev1.PodTemplateSpec{},
	}
	maps.Copy(in.params, l.Params)
	for _, object := range objects {
		if kind := object.GetKind(); kind == "Deployment" || kind == "StatefulSet" {
			err = in.addWorkload(object)
		}
		options := metav1.ApplyOptions{FieldManager: "upgrade", Force: true}
		if _, applyErr := l.resource(object).Apply(ctx, object.GetName(), object, options); err != nil ||
			applyErr != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), errors.Join(err, applyErr))
		}
	}
	client := redis.NewClient(&redis.Options{Addr: l.Redis, Password: l.RedisPassword})
	defer client.Close()
	if err := client.FlushAll(ctx).Err(); err != nil {
		return err
	}
	return l.startComponents(ctx, in)
}
