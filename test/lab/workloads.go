package lab

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

//go:embed pod-stages.yaml
var podStages []byte

// startWorkloads starts as much of what runs pods as the options ask for.
func (l *Lab) startWorkloads(ctx context.Context, opts Options) error {
	switch {
	case opts.Rollouts:
		if err := l.startRollouts(ctx); err != nil {
			return err
		}
		fallthrough
	case opts.Pods:
		if err := l.startKwok(ctx); err != nil {
			return err
		}
		return l.startPodControllers()
	case opts.Workloads:
		return l.startWorkloadControllers(ctx)
	}
	return nil
}

// startKwok adds a node whose pods kwok takes through their life cycle. The lab's own node has no room for any.
func (l *Lab) startKwok(ctx context.Context) error {
	program := filepath.Join(Home(), "kwok", "kwok")
	if _, err := os.Stat(program); err != nil {
		return fmt.Errorf("kwok is not installed, run `make tools`: %w", err)
	}
	node, err := decode(`{apiVersion: v1, kind: Node, metadata: {name: kwok}}`)
	if err != nil {
		return err
	}
	if _, err := l.create(ctx, node[0]); err != nil {
		return err
	}
	nodes := l.Client.Resource(corev1.SchemeGroupVersion.WithResource("nodes"))
	if _, err := nodes.Patch(ctx, "kwok", types.MergePatchType, []byte(`{"spec": {"taints": null}}`),
		metav1.PatchOptions{}); err != nil {
		return err
	}
	if err := os.WriteFile(l.file("pod-stages.yaml"), podStages, 0o600); err != nil {
		return err
	}
	_, err = l.spawn("kwok", program, nil, "--kubeconfig", l.Kubeconfig, "--manage-single-node", "kwok",
		"--cidr", "10.244.0.0/16", "--config", filepath.Join(Home(), "kwok", "stages.yaml"),
		"--config", l.file("pod-stages.yaml"))
	return err
}

func (l *Lab) startRollouts(ctx context.Context) error {
	dir := filepath.Join(Home(), "rollouts")
	text, err := os.ReadFile(filepath.Join(dir, "crds.yaml"))
	if err != nil {
		return fmt.Errorf("Argo Rollouts is not installed, run `make tools`: %w", err)
	}
	definitions, err := decode(string(text))
	if err != nil {
		return err
	}
	for _, definition := range definitions {
		if _, err := l.create(ctx, definition); err != nil {
			return err
		}
	}
	health := freePort()
	controller, err := l.spawn("rollouts-controller", filepath.Join(dir, "rollouts-controller"), nil,
		"--kubeconfig", l.Kubeconfig, "--leader-elect=false", "--healthzPort", health, "--metricsport", freePort())
	if err != nil {
		return err
	}
	return controller.await(ctx, listening(address(health)))
}

// startWorkloadControllers gives the node room for 4 CPUs, and starts what makes and places pods.
func (l *Lab) startWorkloadControllers(ctx context.Context) error {
	const room = `{"cpu": "4", "memory": "8Gi", "pods": "500"}`
	nodes := l.Client.Resource(corev1.SchemeGroupVersion.WithResource("nodes"))
	if _, err := nodes.Patch(ctx, nodeName, types.MergePatchType,
		[]byte(`{"status": {"capacity": `+room+`, "allocatable": `+room+`}}`), metav1.PatchOptions{},
		"status"); err != nil {
		return err
	}
	// Admission taints a new node as not ready, and no controller here would lift that.
	if _, err := nodes.Patch(ctx, nodeName, types.MergePatchType, []byte(`{"spec": {"taints": null}}`),
		metav1.PatchOptions{}); err != nil {
		return err
	}
	return l.startPodControllers()
}

func (l *Lab) startPodControllers() error {
	flags := []string{"--kubeconfig", l.Kubeconfig, "--secure-port=0", "--leader-elect=false"}
	if _, err := l.spawn("kube-scheduler", tool("kube-scheduler"), nil, flags...); err != nil {
		return err
	}
	_, err := l.spawn("kube-controller-manager-workloads", tool("kube-controller-manager"), nil, append(flags,
		"--controllers", "replicaset,statefulset,job,resourcequota,persistentvolume-binder,pvc-protection")...)
	return err
}
