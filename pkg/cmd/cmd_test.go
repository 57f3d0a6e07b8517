package cmd_test

import (
	"fmt"
	"os"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/argo-why/kubectl-argo-why/pkg/cmd"
)

func ExampleNew() {
	command := cmd.New(genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr})
	command.SetArgs([]string{"codes", "option-unknown", "--jq", ".codes[0].severity"})
	if err := command.Execute(); err != nil {
		fmt.Println(err)
	}
	// Output: error
}
