package rediscache

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/gomodule/redigo/redis"
)

func TestEntriesUnpackAsArgoCDWritesThem(t *testing.T) {
	const written = `["https://example.com"]`
	zipped := func(end func(*gzip.Writer) error) []byte {
		var out bytes.Buffer
		zipper := gzip.NewWriter(&out)
		if _, err := zipper.Write([]byte(written)); errors.Join(err, end(zipper)) != nil {
			t.Fatal("cannot compress")
		}
		return out.Bytes()
	}
	damaged := zipped((*gzip.Writer).Close)
	damaged[len(damaged)-5]++ // in the checksum
	for name, test := range map[string]struct {
		entry Entry
		err   error
	}{
		"plain":        {Entry{plain: []byte(written)}, nil},
		"gzip":         {Entry{gzipped: zipped((*gzip.Writer).Close)}, nil},
		"unended gzip": {Entry{gzipped: zipped((*gzip.Writer).Flush)}, ErrCorrupt},
		"damaged":      {Entry{gzipped: damaged}, ErrCorrupt},
		"absent":       {Entry{}, ErrMiss},
		"cut at limit": {Entry{plain: make([]byte, maxStored+1)}, ErrTooLarge},
	} {
		if data, err := test.entry.JSON(); !errors.Is(err, test.err) ||
			(err == nil && string(data) != written) {
			t.Errorf("%s: got %s, %v", name, data, err)
		}
	}
}

func TestAShardedTreeHasMoreKeys(t *testing.T) {
	first := Tree("shop")
	if got := MoreShards("shop", []byte(`{"shardsCount": 3}`)); !slices.Equal(got, []Key{first + "|1", first + "|2"}) {
		t.Errorf("got %v", got)
	}
}

func TestTheLoginSharesTheFirstRoundTrip(t *testing.T) {
	const entry = "$0\r\n\r\n$2\r\n[]\r\n"
	const noAuth = "-NOAUTH Authentication required.\r\n"
	for name, test := range map[string]struct {
		replies string
		err     error
	}{
		"accepted":    {"+OK\r\n" + entry, nil},
		"none needed": {"-ERR AUTH called without any password configured\r\n" + entry, nil},
		"rejected":    {"-ERR unknown command 'AUTH' 'hunter2'\r\n" + noAuth + noAuth, ErrLogin},
	} {
		near, far := net.Pipe()
		// The server says nothing until it has all three commands.
		go func() {
			commands := redis.NewConn(far, 0, 0)
			for range 3 {
				_, _ = commands.Receive()
			}
			_, _ = io.WriteString(far, test.replies)
		}()
		entries, err := NewReader(near, Options{Password: "hunter2"}).Read([]Key{Tree("shop")})
		data, _ := entries[Tree("shop")].JSON()
		if !errors.Is(err, test.err) || (err == nil && string(data) != "[]") {
			t.Errorf("%s: got %q, %v", name, data, err)
		}
	}
}
