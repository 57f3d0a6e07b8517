package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"
)

// store reads a repository's objects for all views of one checkout. What a merge or an uncommitted edit adds lives
// only here. go-git is not safe for concurrent use, so each use of it takes the lock.
type store struct {
	sync.Mutex
	repository *git.Repository
	// disk is the working tree, and root its top. A download has none.
	disk fs.FS
	root *os.Root

	trees   map[plumbing.Hash][]entry
	blobs   map[plumbing.Hash][]byte
	commits map[plumbing.Hash]*gitobject.Commit
	// uncommitted names the file of the working tree that holds a blob.
	uncommitted map[plumbing.Hash]string
	// remembered holds what has been worked out of these objects.
	remembered sync.Map
}

func newStore(repository *git.Repository, disk fs.FS) *store {
	return &store{
		repository: repository, disk: disk, trees: map[plumbing.Hash][]entry{plumbing.ZeroHash: nil},
		blobs: map[plumbing.Hash][]byte{}, commits: map[plumbing.Hash]*gitobject.Commit{},
		uncommitted: map[plumbing.Hash]string{},
	}
}

// entry is one name in a tree. The zero entry is a file that does not exist.
type entry struct {
	name string
	mode filemode.FileMode
	hash plumbing.Hash
}

func (e entry) exists() bool { return e.mode != filemode.Empty }
func (e entry) isDir() bool  { return e.mode == filemode.Dir }
func (e entry) isLink() bool { return e.mode == filemode.Symlink }

// same passes over the executable bit, which no rendering reads.
func (e entry) same(other entry) bool { return e.hash == other.hash && e.isLink() == other.isLink() }

func byName(a, b entry) int { return strings.Compare(a.name, b.name) }

// ErrIncomplete means that a clone was made without something that an answer needs.
var ErrIncomplete = errors.New("the clone lacks part of a commit")

func incomplete(err error) error {
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return fmt.Errorf("%w; clone it without --filter, or run `git fetch --refetch --no-filter`", ErrIncomplete)
	}
	return err
}

// tree returns a folder's entries by name. The zero hash is an empty folder.
func (s *store) tree(hash plumbing.Hash) ([]entry, error) {
	s.Lock()
	defer s.Unlock()
	if entries, read := s.trees[hash]; read {
		return entries, nil
	}
	tree, err := s.repository.TreeObject(hash)
	if err != nil {
		return nil, incomplete(err)
	}
	entries := make([]entry, 0, len(tree.Entries))
	for _, e := range tree.Entries {
		if fs.ValidPath(e.Name) && e.Name != "." && !strings.Contains(e.Name, "/") {
			entries = append(entries, entry{e.Name, e.Mode, e.Hash})
		}
	}
	slices.SortFunc(entries, byName)
	s.trees[hash] = entries
	return entries, nil
}

func (s *store) child(tree plumbing.Hash, name string) (entry, error) {
	entries, err := s.tree(tree)
	if at, found := slices.BinarySearchFunc(entries, entry{name: name}, byName); found {
		return entries[at], nil
	}
	return entry{}, err
}

// largestKept is the size up to which a blob stays in memory.
const largestKept = 256 << 10

// blob returns bytes that are shared, and must not be changed.
func (s *store) blob(hash plumbing.Hash) (data []byte, err error) {
	s.Lock()
	defer s.Unlock()
	if data, read := s.blobs[hash]; read {
		return data, nil
	}
	if name, found := s.uncommitted[hash]; found {
		return fs.ReadFile(s.disk, name)
	}
	blob, err := s.repository.BlobObject(hash)
	if err != nil {
		return nil, incomplete(err)
	}
	reader, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if data, err = io.ReadAll(reader); err == nil && len(data) <= largestKept {
		s.blobs[hash] = data
	}
	return data, err
}

func (s *store) size(hash plumbing.Hash) (int64, error) {
	s.Lock()
	defer s.Unlock()
	if data, read := s.blobs[hash]; read {
		return int64(len(data)), nil
	}
	if name, found := s.uncommitted[hash]; found {
		info, err := fs.Stat(s.disk, name)
		if err != nil {
			return 0, err
		}
		return info.Size(), nil
	}
	size, err := s.repository.Storer.EncodedObjectSize(hash)
	return size, incomplete(err)
}

func (s *store) putBlob(data []byte) plumbing.Hash {
	s.Lock()
	defer s.Unlock()
	hash := plumbing.ComputeHash(plumbing.BlobObject, data)
	s.blobs[hash] = data
	return hash
}

// with returns a tree in which these paths have other files, or none. A folder that is left empty goes.
func (s *store) with(tree plumbing.Hash, files map[string]entry) (plumbing.Hash, error) {
	old, err := s.tree(tree)
	if err != nil || len(files) == 0 {
		return tree, err
	}
	entries, below := map[string]entry{}, map[string]map[string]entry{}
	for _, e := range old {
		entries[e.name] = e
	}
	for name, file := range files {
		first, rest, nested := strings.Cut(name, "/")
		if nested && below[first] == nil {
			below[first] = map[string]entry{}
		}
		if nested {
			below[first][rest] = file
		} else if file.name = name; file.exists() || !entries[name].isDir() {
			entries[name] = file
		}
	}
	for name, inner := range below {
		hash, err := s.with(entries[name].folder(), inner)
		switch {
		case err != nil:
			return tree, err
		case !hash.IsZero():
			entries[name] = entry{name, filemode.Dir, hash}
		case entries[name].isDir():
			delete(entries, name)
		}
	}
	maps.DeleteFunc(entries, func(_ string, e entry) bool { return !e.exists() })
	if len(entries) == 0 {
		return plumbing.ZeroHash, nil
	}
	sorted := slices.SortedFunc(maps.Values(entries), byName)
	hash := plumbing.ComputeHash(plumbing.TreeObject, fmt.Append(nil, sorted))
	s.Lock()
	defer s.Unlock()
	s.trees[hash] = sorted
	return hash, nil
}

// folder is the entry's tree, which is empty for anything but a folder.
func (e entry) folder() plumbing.Hash {
	if e.isDir() {
		return e.hash
	}
	return plumbing.ZeroHash
}

// file is the entry itself, or none for a folder.
func (e entry) file() entry {
	if e.isDir() {
		return entry{}
	}
	return e
}

// edit is one file before and after.
type edit struct{ from, to entry }

// diff lists the files that differ between two trees, by path.
func (s *store) diff(from, to plumbing.Hash) (map[string]edit, error) {
	edits := map[string]edit{}
	return edits, s.diffInto(edits, "", from, to)
}

func (s *store) diffInto(edits map[string]edit, dir string, from, to plumbing.Hash) error {
	if from == to {
		return nil
	}
	old, errOld := s.tree(from)
	now, errNow := s.tree(to)
	if err := cmp.Or(errOld, errNow); err != nil {
		return err
	}
	pairs := map[string]edit{}
	for _, e := range old {
		pairs[e.name] = edit{from: e}
	}
	for _, e := range now {
		pairs[e.name] = edit{pairs[e.name].from, e}
	}
	for name, pair := range pairs {
		if files := (edit{pair.from.file(), pair.to.file()}); !files.from.same(files.to) {
			edits[dir+name] = files
		}
		if err := s.diffInto(edits, dir+name+"/", pair.from.folder(), pair.to.folder()); err != nil {
			return err
		}
	}
	return nil
}

// remember computes something once for a key.
func remember[T any](s *store, key any, compute func() T) T {
	once, _ := s.remembered.LoadOrStore(key, sync.OnceValue(compute))
	return once.(func() T)()
}

// RememberFile computes something once for a file, in all the commits that have it alike.
func RememberFile[T any](c *Checkout, name, what string, compute func() T) T {
	files, committed := c.disk.(commitFS)
	if !committed || len(c.edited) > 0 {
		return compute()
	}
	found, _, _ := files.find(name, mostLinks) // all that are absent are alike
	return remember(c.store, [3]string{name, what, found.hash.String()}, compute)
}
