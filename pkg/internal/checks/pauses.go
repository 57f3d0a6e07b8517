package checks

import (
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/pause"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var pauseActive = &Code{
	Name: "pause-active", Family: Sets, Severity: report.Info, Past: true,
	Summary: "A pause is on record.",
	Explanation: `The annotation argo-why.io/pause says who stopped automated sync, why, and what resume puts back. It is a warning when
automated sync is on all the same, or the record cannot be read.`,
}

var pauseExpired = &Code{
	Name: "pause-expired", Family: Sets, Severity: report.Warning, Past: true,
	Summary:     "A pause is past its time.",
	Explanation: `Nothing ends a pause by itself: --until is a reminder. The resume command prints the patches that end it.`,
}

var pauses = Check{Codes: []*Code{pauseActive, pauseExpired}, App: func(app *analysis.App) []Finding {
	subject := Subject{app.Key, argo.AnnotationPath(pause.Annotation), Direct}
	record, err := pause.Read(app.Doc)
	if err != nil {
		return []Finding{pauseActive.at(subject, "%v", err).as(report.Warning)}
	}
	if record == nil {
		return nil
	}
	finding := pauseActive.at(subject, "%s paused %s at %s: %s", record.By, app.Key.Name, record.At.Format(time.RFC3339), record.Reason)
	if !record.Until.IsZero() && record.Until.Before(app.World.Now()) {
		finding.Code, finding.Severity = pauseExpired, pauseExpired.Severity
		finding = finding.note("it was to end at %s; the resume command ends it", record.Until.Format(time.RFC3339))
	} else if !record.Until.IsZero() {
		finding = finding.note("it is meant to last until %s", record.Until.Format(time.RFC3339))
	}
	if app.Forecast.Automated {
		finding = finding.as(report.Warning).note("automated sync is on all the same; pause again, or resume to clear the record")
	}
	return []Finding{finding}
}}
