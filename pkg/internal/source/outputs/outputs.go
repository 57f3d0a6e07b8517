// Package outputs keeps what a tool printed, between runs, under a digest of all that the tool read.
//
// An output may contain credentials, so it is encrypted with that digest, and the digest is not stored. Only someone
// who has the inputs, and so could run the tool, can read it.
package outputs

import (
	"bytes"
	"compress/flate"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// The first write of a run removes what is past these limits.
const (
	maxIdle = 14 * 24 * time.Hour
	maxSize = 256 << 20
)

// Digest is the SHA-256 of all that a tool reads.
type Digest [sha256.Size]byte

// Store is a folder of outputs. A nil Store keeps nothing. It is safe for concurrent use, by several processes too.
type Store struct {
	Dir    string
	pruned sync.Once
}

// Get returns the output for a digest. A damaged file counts as none.
func (s *Store) Get(inputs Digest) (output []byte, found bool) {
	if s == nil {
		return nil, false
	}
	sealed, err := os.ReadFile(s.fileOf(inputs))
	if err != nil {
		return nil, false
	}
	packed, err := cipherOf(inputs).Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, false
	}
	_ = os.Chtimes(s.fileOf(inputs), time.Time{}, time.Now()) // at worst it is pruned early
	output, err = io.ReadAll(flate.NewReader(bytes.NewReader(packed)))
	return output, err == nil
}

// Put keeps an output. A failure only costs the next run its time, so none is reported.
func (s *Store) Put(inputs Digest, output []byte) {
	if s == nil || os.MkdirAll(s.Dir, 0o700) != nil {
		return
	}
	s.pruned.Do(func() { s.prune(maxSize) })
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.BestSpeed) // the level is valid
	_, _ = packer.Write(output)                            // a buffer does not fail
	_ = packer.Close()
	// Half a file fails to decrypt, so the write need not be atomic.
	_ = os.WriteFile(s.fileOf(inputs), cipherOf(inputs).Seal(nil, nil, packed.Bytes(), nil), 0o600)
}

func (s *Store) fileOf(inputs Digest) string {
	name := sha256.Sum256(inputs[:])
	return filepath.Join(s.Dir, hex.EncodeToString(name[:]))
}

func cipherOf(inputs Digest) cipher.AEAD {
	block, _ := aes.NewCipher(inputs[:])           // the key has a valid length
	aead, _ := cipher.NewGCMWithRandomNonce(block) // the block is AES
	return aead
}

// prune keeps the outputs that were used last, up to a size.
func (s *Store) prune(room int64) {
	entries, _ := os.ReadDir(s.Dir) // what cannot be listed stays
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		room -= file.Size()
		if room < 0 || time.Since(file.ModTime()) > maxIdle {
			_ = os.Remove(filepath.Join(s.Dir, file.Name()))
		}
	}
}
