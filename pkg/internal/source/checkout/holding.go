package checkout

import "path/filepath"

// Holding finds the checkout that a file on disk lies in, and its path there. The position is -1 for none.
func Holding(checkouts []*Checkout, file string) (at int, name string) {
	file, err := filepath.Abs(file)
	if err == nil {
		file, err = filepath.EvalSymlinks(file)
	}
	for at, c := range checkouts {
		if name, outside := filepath.Rel(c.dir, file); err == nil && outside == nil && filepath.IsLocal(name) {
			return at, filepath.ToSlash(name)
		}
	}
	return -1, ""
}
