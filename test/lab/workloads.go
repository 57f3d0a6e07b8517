package lab

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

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
	flags := []string{"--kubeconfig", l.Kubeconfig, "--secure-port=0", "--leader-elect=false"}
	if _, err := l.spawn("kube-scheduler", tool("kube-scheduler"), nil, flags...); err != nil {
		return err
	}
	_, err := l.spawn("kube-controller-manager-workloads", tool("kube-controller-manager"), nil, append(flags,
		"--controllers", "replicaset,statefulset,job,resourcequota,persistentvolume-binder,pvc-protection")...)
	return err
}
