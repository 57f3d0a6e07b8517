package lab

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubelet/pkg/cri/streaming/portforward"
)

const nodeName = "lab"

// pod stands for a process: a port-forward to its port reaches the process's address.
type pod struct {
	workload string
	port     int32
	address  string
}

func (p pod) name() string { return p.workload + "-0" }

// kubelet serves the one part of the kubelet API that the plugin and `argocd --core` need.
type kubelet []pod

func (k kubelet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	portforward.ServePortForward(w, r, k, r.PathValue("pod"), "", &portforward.V4Options{},
		time.Hour, 30*time.Second, portforward.SupportedProtocols)
}

// PortForward implements portforward.PortForwarder.
func (k kubelet) PortForward(ctx context.Context, name string, _ types.UID, port int32, stream io.ReadWriteCloser) error {
	for _, p := range k {
		if p.name() == name && p.port == port {
			return relay(ctx, stream, p.address)
		}
	}
	return fmt.Errorf("nothing listens on port %d in pod %s", port, name)
}

func relay(ctx context.Context, stream io.ReadWriter, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	go func() {
		_, _ = io.Copy(conn, stream)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(stream, conn) // either side hanging up is how a forward ends
	return nil
}

func (l *Lab) startKubelet(ctx context.Context, in *installation, pods []pod) error {
	pair, err := newKeyPair(l.ca, "kubelet")
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", address("0"), &tls.Config{Certificates: []tls.Certificate{pair.Certificate}})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/portForward/"+Namespace+"/{pod}", kubelet(pods))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	l.undo = append(l.undo, server.Close)

	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: loopback}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(listener.Addr().(*net.TCPAddr).Port)
	if err := l.createWithStatus(ctx, "Node", node); err != nil {
		return err
	}
	for _, p := range pods {
		template := in.templates[p.workload]
		object := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: corev1.PodStatus{
			Phase:      corev1.PodRunning,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		}}
		object.Name, object.Spec.NodeName = p.name(), nodeName
		for _, c := range template.Spec.Containers {
			object.Status.ContainerStatuses = append(object.Status.ContainerStatuses, corev1.ContainerStatus{
				Name: c.Name, Image: c.Image, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
			})
		}
		if err := l.createWithStatus(ctx, "Pod", object); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) createWithStatus(ctx context.Context, kind string, typed any) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	created, err := l.create(ctx, object)
	if err != nil {
		return err
	}
	created.Object["status"] = fields["status"]
	_, err = l.resource(created).UpdateStatus(ctx, created, metav1.UpdateOptions{})
	return err
}
