package drift

// WriterNamed is the writer behind a field manager's name, as far as that tells. scale is set for a write through
// the scale subresource.
func WriterNamed(manager string, scale bool) Writer {
	if manager == "" {
		return Writer{}
	}
	writer := Writer{Manager: manager}
	if writer.Kind, _ = kindOfManager(manager); writer.Kind == Controller && scale {
		writer.Kind = Autoscaler
	}
	return writer
}
