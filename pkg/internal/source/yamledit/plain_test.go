package yamledit

import (
	"reflect"
	"strings"
	"testing"
)

func FuzzDecodeTree(f *testing.F) {
	for _, scalar := range strings.Fields(
		`a yes No OFF y true True null ~ '' "1" 1 -1 +1 010 0o10 0x1f 0b11 1_000 1.0 1e3
		.5 .inf 1:30 2001-01-01 9223372036854775808 << = [] {} [a,{b:c}] &a !!str "\xff" 1.2.3 - 0b -0b1 1e _1`) {
		f.Add("a: " + scalar + "\n")
		f.Add(scalar + ": [b]\n")
	}
	f.Add("a: 1\na: 2\nb: |\n  text\nc: >-\n  more\n  text\nd:\n")
	f.Add("a: &x {b: 1}\nc: {<<: *x}\n")
	f.Fuzz(func(t *testing.T, text string) {
		root, err := Tree([]byte(text))
		want, wantErr := Decode([]byte(text))
		if root == nil || err != nil || wantErr != nil {
			return
		}
		if got, err := DecodeTree([]byte(text), root); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %#v, %v; want %#v", text, got, err, want)
		}
	})
}
