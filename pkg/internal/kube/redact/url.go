package redact

import (
	"bytes"
	"regexp"
	"slices"
)

// These also match inside JSON, where & < and > may be written as \u escapes.
var (
	// A password may hold / ? # and @ unescaped, so it runs to the last @. One that starts as a port number
	// does would make every host:port/path@revision a credential, and is left.
	userInfo = regexp.MustCompile(
		`://([^/?#:@\s"\\\[]*:\d*[^\d/?#\s"\\](?:[^\s"\\]|\\+u00[0-9a-f]{2})*|(?:[^/?#\s"\\]|\\+u00[0-9a-f]{2})+)@`)
	tokenParameter = regexp.MustCompile(
		`(?i)(?:[?&;]|\\u0026)(?:[\w-]*(?:token|password|secret|signature|api[_-]?key)|sig|key|pwd)=([^&;#\s"'\\]+)`)
)

// URLs masks the user, the password and the token parameters of every URL in text or JSON. A user without a
// password is a token over HTTP, and only a login name elsewhere.
func URLs(data []byte) []byte {
	var out []byte
	done := 0
	mask := func(from, to int) {
		out, done = append(append(out, data[done:from]...), maskOf(string(data[from:to]))...), to
	}
	// Each URL is searched alone, which spares the rest of a long list the regular expressions.
	for at := 0; ; {
		found := bytes.Index(data[at:], []byte("://"))
		if found < 0 {
			break
		}
		start, end := at+found, len(data)
		if length := bytes.IndexAny(data[start:], "\" \t\r\n"); length >= 0 {
			end = start + length
		}
		if at = end; !bytes.ContainsAny(data[start:end], "@=") {
			continue
		}
		spans := slices.Concat(userInfo.FindAllSubmatchIndex(data[start:end], -1),
			tokenParameter.FindAllSubmatchIndex(data[start:end], -1))
		slices.SortFunc(spans, func(a, b []int) int { return a[2] - b[2] })
		for _, span := range spans {
			from, to := start+span[2], start+span[3]
			scheme := bytes.ToLower(data[max(start+span[0]-5, 0) : start+span[0]])
			loginName := data[start+span[0]] == ':' && !bytes.Contains(scheme, []byte("http")) &&
				bytes.IndexByte(data[from:to], ':') < 0
			if from >= done && !loginName && !isPlaceholder(string(data[from:to])) {
				mask(from, to)
			}
		}
	}
	if out == nil {
		return data
	}
	return append(out, data[done:]...)
}
