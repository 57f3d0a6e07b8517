package redact

import "fmt"

// Literals masks, in place, every literal value of an environment variable or of a probe's header, whatever its name.
func Literals(value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			Literals(field)
			if name != "env" && name != "httpHeaders" {
				continue
			}
			pairs, _ := field.([]any)
			for _, item := range pairs {
				if pair, _ := item.(map[string]any); pair["value"] != nil {
					pair["value"] = maskOf(fmt.Sprint(pair["value"]))
				}
			}
		}
	case []any:
		for _, item := range value {
			Literals(item)
		}
	}
}
