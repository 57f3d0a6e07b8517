package wording

import (
	"fmt"
	"regexp"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// names matches the words of a message that name an object or an Application.
var names = regexp.MustCompile(`\S*[a-z0-9][-/][a-z0-9]\S*`)

// Alike groups the findings that say the same of different objects or Applications.
func Alike(findings []report.Finding) [][]report.Finding {
	return lists.GroupBy(findings, func(f report.Finding) string {
		return fmt.Sprint(f.Severity, f.Code, names.ReplaceAllString(f.Message, ""))
	})
}

// ApplicationsOf lists the Applications of some findings, each once.
func ApplicationsOf(findings []report.Finding) []string {
	var applications []string
	for _, finding := range findings {
		applications = append(applications, finding.Applications...)
	}
	return lists.Unique(applications)
}

// Likewise stands for the findings that are like one which has been shown. list joins names.
func Likewise(others []report.Finding, list func([]string) string) string {
	return Join(" in ", fmt.Sprintf("%d more like it", len(others)), list(ShortNames(ApplicationsOf(others))))
}
