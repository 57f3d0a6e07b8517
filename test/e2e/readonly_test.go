//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

var (
	monitorLine = regexp.MustCompile(`^\+[\d.]+ \[\d+ (\S+)\] "(\w+)"`)
	helpLine    = regexp.MustCompile(`(?m)^([a-z]+)\t`)
)

// monitorRedis starts Redis's command log. The result ends it, and returns the commands that came
// through a port-forward.
func monitorRedis(t *testing.T, s *Story) func() []string {
	conn, err := net.Dial("tcp", s.Lab.Redis)
	s.check(err)
	t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "AUTH %s\r\nMONITOR\r\n", s.Lab.RedisPassword)
	log := bufio.NewReader(conn)
	for range 2 {
		if reply, err := log.ReadString('\n'); reply != "+OK\r\n" {
			t.Fatalf("Redis answered %q (%v)", reply, err)
		}
	}
	return func() (commands []string) {
		s.check(redisOf(t, s.Lab, 0).Echo(t.Context(), "end of the log").Err())
		for {
			line, err := log.ReadString('\n')
			s.check(err)
			if strings.Contains(line, `"end of the log"`) {
				return commands
			}
			if match := monitorLine.FindStringSubmatch(line); match != nil && s.Lab.Forwarded(match[1]) {
				commands = append(commands, strings.ToLower(match[2]))
			}
		}
	}
}

// The user may do anything, so only the plugin's own restraint keeps these logs clean.
func TestEveryCommandOnlyReads(t *testing.T) {
	ForEachVersion(t, func(t *testing.T, version string) {
		s := NewStory(t, UnusualLab(t, version))
		s.Put("app/api.yaml", s.Fixture("deployment"), s.Fixture("configmap"))
		s.Create(s.ApplicationSet(App{Spec: []string{
			"syncPolicy: {automated: {}}", "ignoreDifferences: [{kind: Deployment, jsonPointers: [/spec/replicas]}]",
		}}))
		s.Synced("$NAME-test")
		s.Synced("$NAME-prod")
		s.Live("--namespace", "$NAME-prod", "scale", "deployment/api", "--replicas", "3")
		s.Drifted("$NAME-prod")
		s.check(os.WriteFile(filepath.Join(s.Dir, "app.yaml"), []byte(s.Expand(App{}.YAML())), 0o600))
		s.As("root", "cluster-admin")
		s.Login()
		redisLog := monitorRedis(t, s)
		spec := func() string {
			return s.Argo("get", "applicationset/$NAME", "application/$NAME-prod", "--output",
				"jsonpath={.items[*]['spec', 'operation']}")
		}
		before := spec()

		var covered []string
		for _, line := range []string{
			"explain $NAME-prod --wait", "explain $NAME-prod --evidence server",
			"explain $NAME-prod --evidence inferred",
			"explain deploy/api -n $NAME-prod", "explain -A", "trace $NAME-prod --field /spec/source/targetRevision",
			"check $NAME-prod --fail-on none", "check -f app.yaml --discover --fail-on none", "impact $NAME-prod",
			"impact appset/$NAME --delete",
			"fix $NAME-prod --keep git --destructive --repo $REPO", "set $NAME-prod /spec/source/targetRevision=v2",
			"pause $NAME-prod --reason test", "resume $NAME-prod", "snapshot $NAME-prod", "codes", "schema", "version",
			"move appset/$NAME --release", "trace $NAME-prod --against $NAME-test",
			"trace $NAME-prod --can sync --subject admin",
			"history $NAME-prod --repo $REPO", "impact -A --upgrade 3.6 --allow-partial",
			"completion bash", "help",
			"__complete explain deploy/",
		} {
			words := strings.Fields(line)
			covered = append(covered, words[0])
			s.MustRun("kubectl", append([]string{"argo-why"}, words...)...)
		}
		commands := helpLine.FindAllStringSubmatch(s.MustRun("kubectl", "argo-why", "__complete", ""), -1)
		for _, command := range commands {
			if !slices.Contains(covered, command[1]) {
				t.Errorf("the command %s is not covered", command[1])
			}
		}
		if len(commands) == 0 {
			t.Error("completion lists no commands")
		}

		s.Audit(`any(.[]; .objectRef.subresource == "portforward")`)
		s.Audit(`all(.[]; .verb == "get" or .verb == "list" or ` +
			`(.objectRef | .subresource == "portforward" and .name == "argocd-redis-0"))`)
		// From 3.4 a cluster's Secret can switch reconciling off, so those are listed too.
		s.Audit(`all(.[] | select(.objectRef.resource == "secrets"); .objectRef.namespace == "` + lab.Namespace +
			`" and (.objectRef.name == "argocd-redis" or (.requestURI | contains("secret-type%3Dcluster"))))`)
		if sent := slices.Compact(slices.Sorted(slices.Values(redisLog()))); !slices.Equal(sent,
			[]string{"auth", "getrange", "select"}) {
			t.Errorf("Redis was sent %q", sent)
		}
		if after := spec(); after != before || s.Git("status", "--porcelain") != "" {
			t.Errorf("the checkout or a spec has changed:\n%s\n%s", before, after)
		}
	})
}
