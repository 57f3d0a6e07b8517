// Package redact takes Secret values and credentials out of what was read, before anything else sees it.
//
// Two credentials that differ get masks that differ, so that a comparison still finds them. Such a mask is a
// keyed hash whose key dies with the process, and Printable and Numbered take even that out of all output.
package redact

import (
	"bytes"
	"crypto/hmac"
	cryptorand "crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Mask stands where a credential stood.
const Mask = "REDACTED"

var (
	hashKey = []byte(cryptorand.Text())
	// anyMask matches a plain, a hashed or a numbered mask.
	anyMask   = regexp.MustCompile(Mask + `(-[0-9a-f]+\b)?`)
	wholeMask = regexp.MustCompile(`^` + anyMask.String() + `$`)
)

func maskOf(credential string) string {
	if wholeMask.MatchString(credential) {
		return credential
	}
	hash := hmac.New(sha256.New, hashKey)
	hash.Write([]byte(credential))
	return fmt.Sprintf("%s-%x", Mask, hash.Sum(nil)[:6])
}

// Masked reports whether a value lost a credential, and so must not be written back.
func Masked(value any) bool { return strings.Contains(object.JSON(value), Mask) }

// Printable masks the credentials in URLs, and makes all masks alike.
func Printable(data []byte) []byte {
	if data = URLs(data); !bytes.Contains(data, []byte(Mask+"-")) {
		return data
	}
	return anyMask.ReplaceAll(data, []byte(Mask))
}

// Text is Printable for a string.
func Text(text string) string { return string(Printable([]byte(text))) }

// Numbered is Printable for a snapshot, in which masks stay apart by their order of appearance.
func Numbered(data []byte) []byte {
	numbers := map[string]int{}
	return anyMask.ReplaceAllFunc(URLs(data), func(mask []byte) []byte {
		if string(mask) == Mask {
			return mask
		}
		if numbers[string(mask)] == 0 {
			numbers[string(mask)] = len(numbers) + 1
		}
		return fmt.Appendf(nil, "%s-%d", Mask, numbers[string(mask)])
	})
}
