package commands

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Escape escapes what a terminal would act on, in a way that leaves JSON meaning the same.
func Escape(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if (' ' <= r && r <= '~') || unicode.IsPrint(r) || r > 0xffff {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// AnyOf writes a command that succeeds when one of these does. Empty commands are left out.
func AnyOf(commands ...string) string {
	commands = slices.DeleteFunc(commands, func(command string) bool { return command == "" })
	if len(commands) < 2 {
		return strings.Join(commands, "")
	}
	return "{ " + strings.Join(commands, " || ") + "; }"
}

// PrintsNothing writes a command that succeeds when another succeeds and has no output.
func PrintsNothing(command string) string {
	return `{ found=$(` + command + `) && test -z "$found"; }`
}

// AfterWaiting puts a wait of up to five minutes in front of a command, for those who run the commands one by one.
func AfterWaiting(wait *report.Wait, command string) string {
	return fmt.Sprintf(
		`(n=0; until %s >/dev/null 2>&1; do test $((n+=1)) -le 150 || exit 1; %s >/dev/null; sleep 2; done) && %s`,
		wait.Until, cmp.Or(wait.Refresh, "true"), command)
}

// QuoteOnce moves a long pause record into a shell variable, where a command would repeat it. The command must have the
// record only as a JSON string, inside single quotes.
func QuoteOnce(command, record string) string {
	const long = 80
	quoted := shellescape.Quote(Escape(object.JSON(record)))
	inside := quoted[1 : len(quoted)-1]
	if len(record) < long || strings.Count(command, inside) < 2 {
		return command
	}
	return "record=" + quoted + " && " + strings.ReplaceAll(command, inside, `'"$record"'`)
}
