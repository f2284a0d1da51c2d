package evidence

// Gap is one reason why evidence is missing.
type Gap struct {
	Kind GapKind `json:"kind"`
	// Step is the step that was running, if any.
	Step string `json:"step,omitempty"`
	// Message is for people, and is also listed in the Gaps of the run or the report.
	Message string `json:"message"`
}

// GapKind says what went wrong. Later releases may add kinds.
type GapKind string

const (
	// GapNotStarted means that the lab could not be started.
	GapNotStarted GapKind = "not-started"
	// GapStepUnfinished means that a step was interrupted. Running the step again closes the gap.
	GapStepUnfinished GapKind = "step-unfinished"
	// GapLabLost means that the gateway or the container engine stopped during the run.
	GapLabLost GapKind = "lab-lost"
	// GapNotRecorded means that something happened in the lab which could not be observed or saved.
	GapNotRecorded GapKind = "not-recorded"
	// GapDamaged means that a file of the run was lost, cut short or changed after it was saved.
	GapDamaged GapKind = "damaged"
	// GapStepFailed means that a step failed or timed out, so what the rest of it would have done is unknown.
	GapStepFailed GapKind = "step-failed"
	// GapNotReached means that the run stopped before a step ran or a rule could be judged.
	GapNotReached GapKind = "not-reached"
	// GapStandIn means that a stand-in lacks something that the deploy needs, such as an answer to a call.
	GapStandIn GapKind = "stand-in"
	// GapIncomplete is any other evidence that the rules need and that the run does not have.
	GapIncomplete GapKind = "incomplete"
)
