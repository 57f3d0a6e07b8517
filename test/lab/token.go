package lab

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var secrets = corev1.SchemeGroupVersion.WithResource("secrets")

// AdminPassword is the password that argocd-server made for its admin account.
func (l *Lab) AdminPassword(ctx context.Context) (string, error) {
	secret, err := l.Client.Resource(secrets).Namespace(Namespace).
		Get(ctx, "argocd-initial-admin-secret", metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	encoded, _, err := unstructured.NestedString(secret.Object, "data", "password")
	if err != nil {
		return "", err
	}
	password, err := base64.StdEncoding.DecodeString(encoded)
	return string(password), err
}

// AdminToken logs in to argocd-server as admin. The token lasts a day.
func (l *Lab) AdminToken(ctx context.Context) (string, error) {
	password, err := l.AdminPassword(ctx)
	if err != nil {
		return "", err
	}
	server, err := readKeyPair(l.file("argocd-server"))
	if err != nil {
		return "", err
	}
	roots := x509.NewCertPool()
	roots.AddCert(server.Leaf)
	client := &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true,
	}}

	body := fmt.Appendf(nil, `{"username": "admin", "password": %q}`, password)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+l.Server+"/api/v1/session",
		bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	var session struct{ Token, Message string }
	if err := json.NewDecoder(response.Body).Decode(&session); err != nil || session.Token == "" {
		return "", fmt.Errorf("argocd-server refused the login: %s %s", response.Status, session.Message)
	}
	return session.Token, nil
}
