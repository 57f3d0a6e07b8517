//go:build !linux

package lab

import "errors"

func enterNewNetwork() error { return errors.ErrUnsupported }
