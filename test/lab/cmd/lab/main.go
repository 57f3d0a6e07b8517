// Command lab runs a cluster with a real Argo CD for a person to use, until it is interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

func main() {
	opts := lab.Options{Params: map[string]string{}}
	flag.StringVar(&opts.Version, "argocd", lab.Versions[len(lab.Versions)-1], "Argo CD `version`: "+strings.Join(lab.Versions, " or "))
	flag.BoolVar(&opts.NoControllers, "no-controllers", false, "leave out the application and ApplicationSet controllers")
	flag.Func("param", "`KEY=VALUE` for argocd-cmd-params-cm; repeatable", func(param string) error {
		key, value, ok := strings.Cut(param, "=")
		if !ok {
			return errors.New("want KEY=VALUE")
		}
		opts.Params[key] = value
		return nil
	})
	envFile := flag.String("env-file", "", "`file` that holds the exports for as long as the lab is ready")
	flag.Parse()

	if err := run(opts, *envFile); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func run(opts lab.Options, envFile string) (err error) {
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
	if envFile != "" {
		// Renamed into place, so that a script waiting for the file never reads half of it.
		if err := errors.Join(os.WriteFile(envFile+".tmp", []byte(exports), 0o600), os.Rename(envFile+".tmp", envFile)); err != nil {
			return err
		}
		defer func() { _ = os.Remove(envFile) }()
	}
	fmt.Print(exports)
	<-ctx.Done()
	return nil
}
