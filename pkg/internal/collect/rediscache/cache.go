// Package rediscache reads the application controller's comparisons from Argo CD's Redis.
package rediscache

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"

	"github.com/argoproj/argo-cd/v2/common"
	"github.com/gomodule/redigo/redis"
)

// The most that one entry may take, as stored and as JSON.
const (
	maxStored   = 64 << 20
	maxUnpacked = 256 << 20
)

// The ways in which one entry can be of no use.
var (
	ErrMiss     = errors.New("Redis has no entry for it")
	ErrTooLarge = errors.New("its entry in Redis is too large to read")
	ErrCorrupt  = errors.New("its entry in Redis is corrupt")
)

// Options says how Argo CD uses its Redis.
type Options struct {
	Username, Password string
	DB                 int
	Prefix             string
}

// ErrLogin is Redis's refusal of the password, or of its lack.
var ErrLogin = errors.New("it rejected the password")

// Reader reads entries over one connection. It is safe for concurrent use.
type Reader struct {
	options Options

	mu   sync.Mutex
	conn redis.Conn
	// loggedIn is set once Redis has accepted the options.
	loggedIn bool
}

// NewReader takes over a connection, which must time out by itself. It sends nothing.
func NewReader(conn net.Conn, options Options) *Reader {
	return &Reader{options: options, conn: redis.NewConn(conn, 0, 0)}
}

// Close ends the connection.
func (r *Reader) Close() error { return r.conn.Close() }

// Key names an entry.
type Key string

// Comparison is the key of an Application's compared objects.
func Comparison(instance string) Key { return Key("app|managed-resources|" + instance) }

// Tree is the key of an Application's objects with their health.
func Tree(instance string) Key { return Key("app|resources-tree|" + instance) }

// Entry is a value as Redis stores it. Argo CD writes one of the two forms, by its settings.
type Entry struct{ gzipped, plain []byte }

// Read fetches entries in one round trip, which the login shares. GETRANGE bounds what a huge entry costs.
func (r *Reader) Read(keys []Key) (map[Key]Entry, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.loggedIn {
		r.queueLogin()
	}
	for _, key := range keys {
		name := fmt.Sprintf("%s%s|%s", r.options.Prefix, key, common.CacheVersion)
		r.queue("GETRANGE", name+".gz", 0, maxStored)
		r.queue("GETRANGE", name, 0, maxStored)
	}
	replies, err := redis.Values(r.conn.Do(""))
	if err != nil {
		return nil, err
	}
	if !r.loggedIn && r.options.Password != "" {
		// The reply to AUTH may quote the password, and is an error if none is needed. The others show if it worked.
		replies = replies[1:]
	}
	if err := failureIn(replies); err != nil {
		return nil, err
	}
	r.loggedIn = true
	replies = replies[len(replies)-2*len(keys):]
	entries := make(map[Key]Entry, len(keys))
	for i, key := range keys {
		gzipped, _ := replies[2*i].([]byte) // a key of another type is no entry
		plain, _ := replies[2*i+1].([]byte)
		entries[key] = Entry{gzipped: gzipped, plain: plain}
	}
	return entries, nil
}

// queue adds a command to the next round trip, which reports any failure to write it.
func (r *Reader) queue(command string, arguments ...any) { _ = r.conn.Send(command, arguments...) }

func (r *Reader) queueLogin() {
	switch {
	case r.options.Password == "":
	case r.options.Username == "":
		r.queue("AUTH", r.options.Password)
	default:
		r.queue("AUTH", r.options.Username, r.options.Password)
	}
	if r.options.DB != 0 {
		r.queue("SELECT", r.options.DB)
	}
}

// failureIn returns the first error among replies that leaves them of no use.
func failureIn(replies []any) error {
	for _, reply := range replies {
		refusal, _ := reply.(redis.Error)
		switch code, _, _ := strings.Cut(string(refusal), " "); code {
		case "", "WRONGTYPE":
		case "NOAUTH":
			return ErrLogin
		default:
			return refusal
		}
	}
	return nil
}

// JSON unpacks the entry.
func (e Entry) JSON() ([]byte, error) {
	switch {
	case len(e.gzipped) > maxStored || len(e.plain) > maxStored:
		return nil, ErrTooLarge
	case len(e.gzipped) == 0 && len(e.plain) == 0:
		return nil, ErrMiss
	case len(e.gzipped) == 0:
		return e.plain, nil
	}
	u := unpackers.Get().(*unpacker)
	defer unpackers.Put(u)
	if u.gzip.Reset(bytes.NewReader(e.gzipped)) != nil {
		return nil, ErrCorrupt
	}
	u.text.Reset()
	size, err := u.text.ReadFrom(io.LimitReader(&u.gzip, maxUnpacked+1))
	switch {
	case size > maxUnpacked:
		return nil, ErrTooLarge
	case err != nil:
		return nil, ErrCorrupt
	}
	return bytes.Clone(u.text.Bytes()), nil
}

// unpacker is reused: a new one for each entry would be most of a fleet's garbage.
type unpacker struct {
	gzip gzip.Reader
	text bytes.Buffer
}

var unpackers = sync.Pool{New: func() any { return new(unpacker) }}

// MoreShards returns the keys of the rest of a tree, given its first shard.
// Mirrors GetAppResourcesTree in util/cache/appstate/cache.go.
func MoreShards(instance string, first []byte) (keys []Key) {
	const most = 1000
	if !bytes.Contains(first, []byte(`"shardsCount"`)) {
		return nil
	}
	var tree struct{ ShardsCount int }
	_ = json.Unmarshal(first, &tree) // a tree that does not parse has no more
	for shard := 1; shard < min(tree.ShardsCount, most); shard++ {
		keys = append(keys, Key(fmt.Sprintf("%s|%d", Tree(instance), shard)))
	}
	return keys
}
