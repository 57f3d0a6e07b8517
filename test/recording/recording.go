// Package recording stores what the plugin read while a story ran in the lab, so that the story
// can run again with no cluster.
package recording

// Recording is one run of one story.
type Recording struct {
	// Digest is of the story as it was then.
	Digest string `json:"digest"`
	ArgoCD string `json:"argocd"`
	Calls  []Call `json:"calls"`
}

// Call is one run of the plugin that read the cluster.
type Call struct {
	Command string `json:"command"`
	// Snapshot is decoded JSON. It is nil where the plugin could take none.
	Snapshot any `json:"snapshot,omitempty"`
	// Plan is the commands and diffs that the story then followed, and that Argo CD showed to work.
	Plan []string `json:"plan,omitempty"`
}
