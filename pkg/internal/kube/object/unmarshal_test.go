package object

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

func FuzzUnmarshalAgreesWithKubernetes(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -0, 1.0, 1e3, 9223372036854775808, null, true, {}, []], "A": "\u00e9\n\ud83d\ude00", "": {"": ""}}`,
		`null`, `{"a": 1e999}`, `[1]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// No server writes these. Half a surrogate pair is the other thing that they never write.
		if !json.Valid([]byte(text)) || !utf8.ValidString(text) {
			t.Skip()
		}
		var got, want map[string]any
		err, wantErr := Unmarshal([]byte(text), &got), kjson.Unmarshal([]byte(text), &want)
		if strings.ContainsRune(JSON(want), utf8.RuneError) {
			t.Skip()
		}
		if (err == nil) != (wantErr == nil) || (err == nil && !reflect.DeepEqual(got, want)) {
			t.Errorf("got %#v (%v), want %#v (%v)", got, err, want, wantErr)
		}
	})
}

func TestUnmarshalRefusesCutTextWithoutQuotingIt(t *testing.T) {
	const whole = `{"a": {"password": "hunter2", "b": [1, {"c": 12}]}}`
	for length := range len(whole) {
		var fields map[string]any
		if err := Unmarshal([]byte(whole[:length]), &fields); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s gives %v", whole[:length], err)
		}
	}
}
