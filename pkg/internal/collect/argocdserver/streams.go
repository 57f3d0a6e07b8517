package argocdserver

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// FollowApplications tells of each Application there is, and then of each change, until the stream ends.
func (c *Client) FollowApplications(ctx context.Context, filter Filter, tell func(app []byte, deleted bool)) error {
	to := call{path: "v1/stream/applications", query: filter.query(), takes: "applications, get", stream: true}
	return c.follow(ctx, to, func(result json.RawMessage) error {
		var event struct {
			Type        string
			Application json.RawMessage
		}
		err := json.Unmarshal(result, &event)
		if err == nil {
			tell(withKind(argocd.KindApplication, event.Application), event.Type == "DELETED")
		}
		return err
	})
}

// FollowTree tells each time that the controller has seen a change under an Application.
func (c *Client) FollowTree(ctx context.Context, app object.Key, changed func()) error {
	to := about(app, "resource-tree")
	to.path, to.stream = strings.Replace(to.path, "v1/", "v1/stream/", 1), true
	return c.follow(ctx, to, func(json.RawMessage) error {
		changed()
		return nil
	})
}

// follow reads server-sent events. It always ends with an error.
func (c *Client) follow(ctx context.Context, to call, tell func(result json.RawMessage) error) error {
	return c.do(ctx, to, func(body io.Reader) error {
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, maxAnswer)
		for lines.Scan() {
			data, isEvent := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
			if !isEvent {
				continue
			}
			var event struct{ Result json.RawMessage }
			if json.Unmarshal(data, &event) != nil || event.Result == nil || tell(event.Result) != nil {
				return errors.New("it ended the stream with an error")
			}
		}
		return cmp.Or(lines.Err(), io.EOF)
	})
}
