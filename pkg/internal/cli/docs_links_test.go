package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func TestDocsLinksLeadSomewhere(t *testing.T) {
	all := pages(t, "README.md", "*/*.md")
	for file, text := range all {
		for _, found := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			target, anchor := file, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(file), found[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", file, target)
			} else if anchor != "" && !slices.Contains(anchors(all[target]), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", file, anchor, target)
			}
		}
		if filepath.Dir(file) == "docs" && !strings.Contains(all["README.md"], "("+filepath.ToSlash(file)+")") {
			t.Errorf("the README does not list %s", file)
		}
	}
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (names []string) {
	for _, found := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return names
}

// hyphenated matches what is written like a code, or like a family of them.
var hyphenated = regexp.MustCompile("`([a-z]+(?:-[a-z]+)*-(?:[a-z]+|\\*))`")

func TestDocsRecipesNameRealCodes(t *testing.T) {
	codes, named := catalogue(), 0
	for row := range strings.Lines(pages(t, "docs/recipes.md")["docs/recipes.md"]) {
		cells := strings.Split(row, " | ")
		if len(cells) < 2 {
			continue
		}
		for _, found := range hyphenated.FindAllStringSubmatch(cells[len(cells)-1], -1) {
			named++
			if !slices.ContainsFunc(codes, func(code report.Code) bool {
				matches, _ := filepath.Match(found[1], code.Code)
				return matches
			}) {
				t.Errorf("there is no code %s", found[1])
			}
		}
	}
	if named == 0 {
		t.Error("no table of the recipes ends in codes")
	}
}
