package argocdserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/argoproj/argo-cd/v2/common"
	"github.com/golang-jwt/jwt/v4"
	"golang.org/x/oauth2"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
)

// validToken returns the login's token, renewed in memory if it has expired and can be.
func (c *Client) validToken(ctx context.Context) (string, error) {
	c.renewing.Lock()
	defer c.renewing.Unlock()
	if c.renewFailure == nil && c.token.RefreshToken != "" && expired(c.token.AccessToken) {
		err := c.renew(ctx)
		if _, unreachable := errors.AsType[Unreachable](err); unreachable {
			return "", err
		} else if err != nil {
			c.renewFailure = c.failure(
				fmt.Errorf("the token has expired, and renewing it failed (%w); run argocd login again", err))
		}
	}
	return c.token.AccessToken, c.renewFailure
}

func expired(token string) bool {
	var claims jwt.RegisteredClaims
	_, _, err := jwt.NewParser().ParseUnverified(token, &claims)
	return err == nil && !claims.VerifyExpiresAt(time.Now(), false)
}

// Mirrors redeemRefreshToken in pkg/apiclient/apiclient.go, which also rewrites the user's configuration.
func (c *Client) renew(ctx context.Context) error {
	var settings struct {
		URL        string
		OIDCConfig struct{ Issuer, ClientID, CLIClientID string }
		DexConfig  struct{ Connectors []struct{} }
	}
	if err := c.send(ctx, call{path: "v1/settings"}, "", decoder(&settings)); err != nil {
		return err
	}
	sso := settings.OIDCConfig
	if sso.Issuer == "" && len(settings.DexConfig.Connectors) > 0 {
		sso.Issuer, sso.ClientID = settings.URL+common.DexAPIEndpoint, common.ArgoCDCLIClientAppID
	} else if sso.Issuer == "" {
		return errors.New("Argo CD has no single sign-on")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, apiserver.Timeout(c.timeout))
	defer cancel()
	endpoint, err := c.tokenEndpoint(ctx, sso.Issuer)
	if err != nil {
		return err
	}
	config := oauth2.Config{ClientID: cmp.Or(sso.CLIClientID, sso.ClientID), Endpoint: endpoint}
	renewed, err := config.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, c.http),
		&oauth2.Token{RefreshToken: c.token.RefreshToken}).Token()
	if refused, is := errors.AsType[*oauth2.RetrieveError](err); is {
		return fmt.Errorf("the provider answered %s", refused.Response.Status) // its text may quote the token
	} else if err != nil {
		return apiserver.Plain(err)
	}
	id, _ := renewed.Extra("id_token").(string)
	if id == "" || expired(id) {
		return errors.New("the provider sent no ID token that is still valid")
	}
	c.token = oauth2.Token{AccessToken: id, RefreshToken: renewed.RefreshToken}
	return nil
}

func (c *Client) tokenEndpoint(ctx context.Context, issuer string) (oauth2.Endpoint, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet,
		strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration", nil)
	if err != nil {
		return oauth2.Endpoint{}, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return oauth2.Endpoint{}, apiserver.Plain(err)
	}
	defer response.Body.Close()
	var provider struct {
		Issuer   string `json:"issuer"`
		TokenURL string `json:"token_endpoint"`
	}
	if decoder(&provider)(response.Body) != nil || provider.Issuer != issuer {
		return oauth2.Endpoint{}, fmt.Errorf("%s is not an OpenID provider", redact.Text(issuer))
	}
	return oauth2.Endpoint{TokenURL: provider.TokenURL}, nil
}
