package evidence

// IsRead reports whether the setting's reader takes this assignment: it is neither rejected nor replaced by a later one.
// Its value may still be empty.
func (s Setting) IsRead() bool { return !s.Overridden && s.Rejected == "" }

// InEffect reports whether the setting's reader gets a value from it. An empty value is no setting.
func (s Setting) InEffect() bool { return s.IsRead() && s.Value != "" }
