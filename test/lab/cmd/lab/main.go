// Command lab runs a cluster with a real Argo CD for a person to use, until it is interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

func main() {
	opts := lab.Options{Params: map[string]string{}}
	flag.StringVar(&opts.Version, "argocd", lab.DefaultVersion, "Argo CD `version`")
	flag.BoolVar(&opts.NoControllers, "no-controllers", false,
		"leave out the application and ApplicationSet controllers")
	flag.BoolVar(&opts.Workloads, "workloads", false, "add the scheduler, and the controllers that make pods")
	flag.BoolVar(&opts.Pods, "pods", false, "add those, and kwok, which makes pods run")
	flag.BoolVar(&opts.Rollouts, "rollouts", false, "add those, and the controller of Argo Rollouts")
	flag.Func("param", "`KEY=VALUE` for argocd-cmd-params-cm; repeatable", func(param string) error {
		key, value, ok := strings.Cut(param, "=")
		if !ok {
			return errors.New("want KEY=VALUE")
		}
		opts.Params[key] = value
		return nil
	})
	envFile := flag.String("env-file", "bin/lab.env",
		"`file` for exec.sh, which exists for as long as the lab is ready")
	flag.Parse()

	if err := run(opts, *envFile); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func run(opts lab.Options, envFile string) (err error) {
	if err := lab.Isolate(opts.Version); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	starting, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()

	l, err := lab.Start(starting, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Stop()) }()
	exports, err := l.Exports(starting)
	if err != nil {
		return err
	}
	if err := writeAtomically(envFile, exports); err != nil {
		return err
	}
	defer func() { _ = os.Remove(envFile) }()
	fmt.Printf("Argo CD %s is ready, with logs in %s. Ctrl-C stops it. In another terminal:\n", l.Version, l.Dir)
	fmt.Printf("  test/lab/exec.sh %s kubectl -n argocd get applications\n", envFile)
	<-ctx.Done()
	return nil
}

// writeAtomically keeps a script that waits for the file from reading half of it.
func writeAtomically(file, text string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(file+".tmp", []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".tmp", file)
}
