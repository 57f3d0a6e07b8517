package helm

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/outputs"
)

// digest identifies all that a run of helm reads. repeatable is false when the same run may print something else
// tomorrow: a template reads the clock, or helm is a script that chooses what to run.
func (s *stage) digest(helm program, arguments []string) (digest outputs.Digest, repeatable bool) {
	binary, err := os.Stat(helm.path)
	if err != nil || helm.major == 0 || s.readsClock {
		return digest, false
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %d %d %q\n", helm.path, binary.Size(), binary.ModTime().UnixNano(), arguments)
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "HELM_") || strings.HasPrefix(variable, "TZ=") {
			fmt.Fprintf(hash, "%q\n", variable)
		}
	}
	for _, file := range s.files {
		fmt.Fprintf(hash, "%q %d\n", file.name, len(file.data))
		hash.Write(file.data)
	}
	return outputs.Digest(hash.Sum(nil)), true
}

// clockCall matches the template functions that may read the clock. Those that format a date do when it is none.
var clockCall = regexp.MustCompile(
	`(^|[\s(|-])(now|ago|date|dateInZone|date_in_zone|htmlDate|htmlDateInZone|durationRound)($|[\s)|])`)

// randomCall matches the functions whose result differs from run to run. keys and values list a map in any order.
var randomCall = regexp.MustCompile(
	`(^|[\s(|-])(rand\w+|gen[A-Z]\w+|uuidv4|shuffle|htpasswd|bcrypt|encryptAES|keys|values)($|[\s)|])`)

// noteCalls looks for a use of the clock or of chance. Values count as templates too, since tpl runs them.
func (s *stage) noteCalls(text []byte) {
	s.readsClock = s.readsClock || calls(text, clockCall)
	s.isRandom = s.isRandom || calls(text, randomCall)
}

// calls reports whether any action in a template has one of some functions.
func calls(text []byte, functions *regexp.Regexp) bool {
	for {
		_, rest, found := bytes.Cut(text, []byte("{{"))
		if !found {
			return false
		}
		var action []byte
		action, text, _ = bytes.Cut(rest, []byte("}}"))
		isComment := bytes.HasPrefix(bytes.TrimLeft(action, "- "), []byte("/*"))
		if !isComment && functions.Match(action) {
			return true
		}
	}
}
