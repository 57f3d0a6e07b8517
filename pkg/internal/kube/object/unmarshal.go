package object

import (
	"unsafe"

	jsoniter "github.com/json-iterator/go"
	"github.com/modern-go/reflect2"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

var quickJSON = func() jsoniter.API {
	api := jsoniter.Config{CaseSensitive: true}.Froze()
	api.RegisterExtension(jsoniter.DecoderExtension{reflect2.TypeOfPtr((*any)(nil)).Elem(): untyped{}})
	return api
}()

// Unmarshal reads JSON that a server wrote, as Kubernetes would but several times as fast: keys match by exact case,
// and whole numbers are int64. It lets some faults of syntax pass, so what people write goes to Decode.
func Unmarshal(data []byte, into any) error {
	if quickJSON.Unmarshal(data, into) == nil {
		return nil
	}
	// jsoniter's errors quote the text around the fault, which may be a credential.
	return kjson.Unmarshal(data, into)
}

// untyped decodes the values that have no Go type.
type untyped struct{}

func (untyped) Decode(into unsafe.Pointer, parser *jsoniter.Iterator) {
	*(*any)(into) = readValue(parser)
}

func readValue(parser *jsoniter.Iterator) any {
	switch parser.WhatIsNext() {
	case jsoniter.ObjectValue:
		fields := map[string]any{}
		parser.ReadMapCB(func(_ *jsoniter.Iterator, name string) bool {
			fields[name] = readValue(parser)
			return true
		})
		return fields
	case jsoniter.ArrayValue:
		items := []any{}
		parser.ReadArrayCB(func(*jsoniter.Iterator) bool {
			items = append(items, readValue(parser))
			return true
		})
		return items
	case jsoniter.NumberValue:
		number, err := readNumber(parser)
		if err != nil {
			parser.ReportError("number", "invalid")
		}
		return number
	default:
		return parser.Read()
	}
}

func readNumber(parser *jsoniter.Iterator) (any, error) {
	text := parser.ReadNumber()
	if whole, err := text.Int64(); err == nil {
		return whole, nil
	}
	return text.Float64()
}
