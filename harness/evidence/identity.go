package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
)

// Identity is what makes a finding the same finding on another node, in another step and in another run.
// It has no line number, no node and no message. A rule fills in only the fields that tell its findings apart.
//
// Repeats are folded by it, baseline entries are written from it, and reports use it to find the flows behind a finding.
type Identity struct {
	Rule      string `json:"rule"`
	Component string `json:"component,omitempty"`
	// Actor has no PID and no temporary path.
	Actor
	Target string `json:"target,omitempty"`
	File   string `json:"file,omitempty"`
	Cause  string `json:"cause,omitempty"`
	// Step is set only by rules that are about one step.
	Step string `json:"step,omitempty"`
	// Variant tells apart findings that agree in all other fields, such as two ways in which one task failed.
	Variant string `json:"variant,omitempty"`
	// Minor marks a case for which the rule gives a warning, whatever its default severity.
	Minor bool `json:"minor,omitempty"`
}

// podSuffix matches what Kubernetes adds to the name of a workload's pods: the template's hash, if any, and five random characters.
var podSuffix = regexp.MustCompile(`(-[bcdfghjklmnpqrstvwxz2456789]{6,10})?-[bcdfghjklmnpqrstvwxz2456789]{5}$`)

// Fingerprint is a short text that is equal for the same finding in different runs.
func (id Identity) Fingerprint() string {
	id.Pod = podSuffix.ReplaceAllString(id.Pod, "")
	// Empty fields are left out, so a field that a later release adds changes no fingerprint.
	text, _ := json.Marshal(id)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}
