package printers

import (
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var pauseCommand = []string{"pause", "--reason", "TEXT"}

// followUps are the plugin's own commands that deal with a finding, each as its name and flags.
var followUps = map[string][][]string{
	"self-heal-reverted": {pauseCommand},
	"watch-reverted":     {pauseCommand},
	"pause-active":       {{"resume"}},
	"pause-expired":      {{"resume"}},
}

// nextCommands spells a finding's follow-ups out, in the answer about one Application.
func (p *page) nextCommands(r *report.Report, finding report.Finding) []string {
	if p.View != Explain || len(r.Applications) != 1 {
		return nil
	}
	app := r.Applications[0]
	if finding.Code == "self-heal-reverted" &&
		(!app.AutoSync.SelfHeal || finding.Subject.Name != app.Name || finding.Severity != report.Info) {
		return nil // it is paused already, or a pause would only hide a fight
	}
	if finding.Code == "watch-reverted" && !pauseKeeps(app, finding) {
		return nil
	}
	return each(followUps[finding.Code], func(words []string) string {
		return p.hint(words[0], qualified(app), words[1:]...)
	})
}

// offerPause follows the forecast that self-heal would revert an edit to one of the Application's objects.
func (p *page) offerPause(app report.Application) {
	if p.View != Trace || len(app.Via) == 0 || !slices.ContainsFunc(app.Fields, func(f report.Field) bool {
		return f.Fate == report.FateSelfHeal
	}) {
		return
	}
	p.paragraph()
	p.say("", plain, "To make an edit last, commit it. To keep one for a while, pause first:")
	p.command(indent, p.hint(pauseCommand[0], qualified(app), pauseCommand[1:]...))
}

// pauseKeeps reports whether a pause would keep a reverted edit: one to an object, or the attempt at a pause itself.
func pauseKeeps(app report.Application, finding report.Finding) bool {
	if finding.Severity == report.Info || len(finding.Fixes) == 0 && finding.Subject.Kind != "Secret" {
		return false
	}
	if slices.ContainsFunc(app.Chain, func(link report.Ref) bool {
		return identity(link) == identity(finding.Subject)
	}) {
		return finding.Subject.Name == app.Name && strings.HasPrefix(finding.Subject.Path, "/spec/syncPolicy/automated")
	}
	return app.AutoSync.SelfHeal
}
