package argocdserver

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"os"

	"github.com/argoproj/argo-cd/v2/util/config"
	"github.com/argoproj/argo-cd/v2/util/localconfig"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/argocdserver/heldopts"
)

// ErrNoLogin means that the user has not told the argocd command about any server.
var ErrNoLogin = errors.New("there is no argocd login, and ARGOCD_SERVER and ARGOCD_AUTH_TOKEN are not both set")

// Login is where argocd-server is, and how to be let in.
type Login struct {
	Server, RootPath, Token string
	PlainText, Insecure     bool
	// Headers are "Name: value" lines, for a proxy in front of the server.
	Headers []string
	// CA, Cert and Key are PEM.
	CA, Cert, Key []byte
}

// FindLogin reads the ARGOCD_* variables and the argocd command's configuration. A saved token is
// used only for the server that it was saved for.
func FindLogin() (Login, error) {
	if config.LoadFlags() != nil {
		return Login{}, errors.New("ARGOCD_OPTS cannot be parsed")
	}
	option := func(name string) string { return config.GetFlag(name, "") }
	defaultPath, _ := localconfig.DefaultLocalConfigPath() // without a home there is no saved login
	login, err := savedLogin(cmp.Or(option("config"), defaultPath), option("argocd-context"),
		cmp.Or(option("server"), os.Getenv("ARGOCD_SERVER")))
	if err != nil {
		return Login{}, err
	}
	login.Token = cmp.Or(option("auth-token"), os.Getenv("ARGOCD_AUTH_TOKEN"), login.Token)
	login.RootPath = cmp.Or(option("grpc-web-root-path"), login.RootPath)
	login.PlainText = login.PlainText || config.GetBoolFlag("plaintext")
	login.Insecure = login.Insecure || config.GetBoolFlag("insecure")
	login.Headers = config.GetStringSliceFlag("header", nil)
	if config.GetBoolFlag("port-forward") || login.Server == "port-forward" {
		return Login{}, errors.New("the argocd login goes through a port-forward, and names no server")
	}
	if login.Server == "" || login.Token == "" {
		return Login{}, ErrNoLogin
	}
	for name, pem := range map[string]*[]byte{
		"server-crt": &login.CA, "client-crt": &login.Cert, "client-crt-key": &login.Key,
	} {
		if file := option(name); file != "" {
			if *pem, err = os.ReadFile(file); err != nil {
				return Login{}, fmt.Errorf("ARGOCD_OPTS names a certificate that cannot be read: %w", err)
			}
		}
	}
	return login, nil
}

// savedLogin returns the named or current context or, when a server is given, one for that server.
func savedLogin(path, name, server string) (Login, error) {
	saved, err := localconfig.ReadLocalConfig(path)
	if err != nil {
		return Login{}, fmt.Errorf("the argocd configuration %s cannot be used: %w", path, err)
	}
	if saved == nil {
		return Login{Server: server}, nil
	}
	names := []string{name}
	if server != "" {
		for _, context := range saved.Contexts {
			names = append(names, context.Name)
		}
	}
	decoded := func(text string) []byte {
		pem, _ := base64.StdEncoding.DecodeString(text) // what is left of a damaged one fails as PEM
		return pem
	}
	for _, name := range names {
		context, err := saved.ResolveContext(name)
		if err != nil || context.Server.Core || (server != "" && context.Server.Server != server) {
			continue
		}
		s := context.Server
		return Login{
			Server: s.Server, RootPath: s.GRPCWebRootPath, Token: context.User.AuthToken, PlainText: s.PlainText,
			Insecure: s.Insecure,
			CA:       decoded(s.CACertificateAuthorityData), Cert: decoded(s.ClientCertificateData),
			Key: decoded(s.ClientCertificateKeyData),
		}, nil
	}
	return Login{Server: server}, nil
}

func (l Login) tlsConfig() (*tls.Config, error) {
	trust := &tls.Config{InsecureSkipVerify: l.Insecure}
	if len(l.CA) > 0 {
		if trust.RootCAs, _ = x509.SystemCertPool(); trust.RootCAs == nil {
			trust.RootCAs = x509.NewCertPool()
		}
		if !trust.RootCAs.AppendCertsFromPEM(l.CA) {
			return nil, errors.New("the argocd login's server certificate is not PEM")
		}
	}
	if len(l.Cert) > 0 {
		pair, err := tls.X509KeyPair(l.Cert, l.Key)
		if err != nil {
			return nil, fmt.Errorf("the argocd login's client certificate is unusable: %w", err)
		}
		trust.Certificates = []tls.Certificate{pair}
	}
	return trust, nil
}

func init() { heldopts.Release() }
