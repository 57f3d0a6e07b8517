// Package untranslated keeps kubectl's packages, which Argo CD's import, from unpacking the translations of their
// help as the program starts. Go initializes it before them, since its path sorts earlier.
package untranslated

import "k8s.io/kubectl/pkg/util/i18n"

func init() {
	_ = i18n.SetLoadTranslationsFunc(func() error { return nil }) // it fails only if it comes too late
}
