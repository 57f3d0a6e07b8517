package git

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Commit is a commit's place in history, and its files.
type Commit struct {
	ID, Tree ID
	// Parents includes those that a shallow clone lacks.
	Parents []ID
	// Author is the author's name, and Subject the first line of the message.
	Author, Subject string
	// Time is when it was committed, by the committer's clock.
	Time time.Time
}

// unwantedRevision matches what is no targetRevision, and would make Git search messages, reflogs or the index, or
// take the text for two questions.
var unwantedRevision = regexp.MustCompile(`^$|[\x00-\x20:]|@\{`)

var commitTime = regexp.MustCompile(`\ncommitter .*> (\d{1,11}) `)

// Resolve returns the commit that a revision names, or nil if there is none or it cannot be read.
func (r *Repository) Resolve(revision string) *Commit {
	if unwantedRevision.MatchString(revision) {
		return nil
	}
	raw, err := r.contents.read(revision + "^{commit}")
	if err != nil {
		return nil
	}
	commit := &Commit{ID: raw.id}
	headers, rest, _ := strings.Cut(string(raw.data), "\nauthor ")
	commit.Author, _, _ = strings.Cut(rest, " <")
	if match := commitTime.FindStringSubmatch(rest); match != nil {
		seconds, _ := strconv.ParseInt(match[1], 10, 64) // they are digits
		commit.Time = time.Unix(seconds, 0).UTC()
	}
	_, message, _ := strings.Cut(rest, "\n\n")
	commit.Subject, _, _ = strings.Cut(message, "\n")
	for line := range strings.SplitSeq(headers, "\n") {
		key, value, _ := strings.Cut(line, " ")
		switch {
		case key == "tree" && commit.Tree == "":
			commit.Tree = ID(value)
		case key == "parent":
			commit.Parents = append(commit.Parents, ID(value))
		}
	}
	return commit
}

// Reference is a branch or a tag.
type Reference struct {
	ID ID
	// Target is the full name of the reference that a symbolic one, such as origin/HEAD, points to.
	Target string
}

// References returns the branches, the remotes' branches and the tags, by their full names.
func (r *Repository) References() (map[string]Reference, error) {
	return r.forEachRef("refs/heads", "refs/remotes", "refs/tags")
}

// BranchesContaining returns the branches, remote ones included, whose history contains a commit.
func (r *Repository) BranchesContaining(commit ID) (map[string]Reference, error) {
	return r.forEachRef("--contains="+string(commit), "refs/heads", "refs/remotes")
}

func (r *Repository) forEachRef(filters ...string) (map[string]Reference, error) {
	arguments := append([]string{"for-each-ref", "--format=%(refname) %(objectname) %(symref)"}, filters...)
	output, err := r.git.output(nil, arguments...)
	references := map[string]Reference{}
	for line := range strings.SplitSeq(output, "\n") {
		if fields := strings.Split(line, " "); len(fields) == 3 {
			references[fields[0]] = Reference{ID: ID(fields[1]), Target: fields[2]}
		}
	}
	return references, err
}

// MergeBases returns the newest commits that two histories share. There is none if they are unrelated, or if a
// shallow clone ends before they meet.
func (r *Repository) MergeBases(a, b ID) ([]ID, error) {
	if a == b {
		return []ID{a}, nil
	}
	output, err := r.git.output(nil, "merge-base", "--all", string(a), string(b))
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	var bases []ID
	for id := range strings.FieldsSeq(output) {
		bases = append(bases, ID(id))
	}
	return bases, nil
}
