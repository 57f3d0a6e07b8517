package lab

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"time"
)

// Write is a create, update, patch or delete that the API server carried out.
type Write struct {
	Request
	UserAgent string    `json:"userAgent"`
	Time      time.Time `json:"stageTimestamp"`
	// Result is the object as the write left it. A delete may have a Status in its place.
	Result map[string]any `json:"responseObject"`
}

// WriteLog reads the audit log of a lab with Options.AuditWrites as it grows.
type WriteLog struct {
	path, name string
	offset     int64
	writes     []Write
}

// FollowWrites follows, from now on, the writes to objects that have a text in their name or namespace.
func (l *Lab) FollowWrites(name string) (*WriteLog, error) {
	info, err := os.Stat(l.AuditLog())
	if err != nil {
		return nil, err
	}
	return &WriteLog{path: l.AuditLog(), name: name, offset: info.Size()}, nil
}

// Writes lists them in the order in which they were answered. It leaves out dry runs, and what was refused.
func (w *WriteLog) Writes() ([]Write, error) {
	file, err := os.Open(w.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := file.Seek(w.offset, io.SeekStart); err != nil {
		return nil, err
	}
	lines := bufio.NewReader(file)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return w.writes, nil // a line without its end is still being written
		}
		if err != nil {
			return nil, err
		}
		w.offset += int64(len(line))
		if !bytes.Contains(line, []byte(w.name)) {
			continue
		}
		var write Write
		if err := json.Unmarshal(line, &write); err != nil {
			return nil, err
		}
		if write.Response.Code < 300 && !strings.Contains(write.URI, "dryRun=") &&
			strings.Contains(write.Object.Namespace+"/"+write.Object.Name, w.name) {
			w.writes = append(w.writes, write)
		}
	}
}
