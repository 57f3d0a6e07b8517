package source

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

func isDir(c *checkout.Checkout, name string) bool {
	info, err := fs.Stat(c.FS(), name)
	return err == nil && info.IsDir()
}

func isFile(c *checkout.Checkout, name string) bool {
	info, err := fs.Stat(c.FS(), name)
	return err == nil && !info.IsDir()
}

// readFile refuses a huge file before reading it.
func readFile(c *checkout.Checkout, name string) ([]byte, error) {
	if !fs.ValidPath(name) {
		return nil, fmt.Errorf("%s is outside the checkout", name)
	}
	info, err := fs.Stat(c.FS(), name)
	if err == nil && info.Size() > manifests.MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, manifests.MaxFileSize>>20)
	}
	data, err := fs.ReadFile(c.FS(), name)
	if pathError, found := errors.AsType[*fs.PathError](err); found {
		return nil, fmt.Errorf("cannot read %s: %w", name, pathError.Err)
	}
	return data, err
}

// inFolder reports whether a file lies in or under dir.
func inFolder(dir, file string) bool {
	for file != dir && file != path.Dir(file) {
		file = path.Dir(file)
	}
	return file == dir
}

func problemError(problem manifests.Problem) error {
	return fmt.Errorf("%s:%d: %s", problem.File, problem.Line, problem.Reason)
}
