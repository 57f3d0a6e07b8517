// Package heldopts hides ARGOCD_OPTS from Argo CD's util/config, whose initializer ends the process on a
// value that it cannot parse. Go initializes this package first: its path sorts earlier, and it imports less.
package heldopts

import "os"

const name = "ARGOCD_OPTS"

var value, isSet = os.LookupEnv(name)

func init() { _ = os.Unsetenv(name) } // it fails only on an invalid name

// Release puts the variable back, once util/config is initialized.
func Release() {
	if isSet {
		_ = os.Setenv(name, value)
	}
}
