package text

import (
	"fmt"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/escape"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var eventStyles = map[report.EventType]layout.Style{
	report.EventChanged:  layout.Yellow,
	report.EventReverted: layout.Red,
	report.EventCreated:  layout.Green,
	report.EventDeleted:  layout.Red,
	report.EventJoined:   layout.Green,
	report.EventLeft:     layout.Yellow,
	report.EventSync:     layout.Cyan,
	report.EventRollback: layout.Yellow,
	report.EventApplied:  layout.Yellow,
	report.EventPaused:   layout.Yellow,
	report.EventHealth:   layout.Cyan,
}

// Event returns one event of a watch as a line.
func Event(e report.Event, nameApplication bool, o view.Options) string {
	const typeWidth = len(report.EventReverted)
	painter := layout.Painter{Color: o.Color}
	clock := painter.Paint(layout.Dim, e.Time.UTC().Format(time.TimeOnly))
	eventType := layout.Pad(painter.Paint(eventStyles[e.Type], string(e.Type)), typeWidth)
	subject := escape.Line(wording.EventSubject(e, nameApplication))
	values := painter.Paint(layout.Bold, wording.EventValues(e, o.Details))
	message := escape.Line(wording.EventMessage(e))
	return fmt.Sprintf("%s %s %s: %s\n", clock, eventType, subject, wording.Join(", ", values, message))
}
