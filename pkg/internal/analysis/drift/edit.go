package drift

// IsEdit reports whether the live value is one that somebody other than Argo CD has chosen.
func (f Field) IsEdit() bool { return !f.Cause.FromGit() && !f.Cause.Recurs() }
