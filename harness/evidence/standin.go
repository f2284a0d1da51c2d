package evidence

// StandInCall is a call of one of the scenario's stand-ins. Calls that are the same in every field are saved once.
type StandInCall struct {
	Step string `json:"step,omitempty"`
	Node string `json:"node,omitempty"`
	// StandIn is the stand-in's name, and Actor its process.
	StandIn string `json:"stand_in"`
	Actor
	// TaskID is the ID of the Task that started the process, or 0.
	TaskID int `json:"task_id,omitempty"`
	// Unanswered marks a call that none of the stand-in's answers matched.
	// Guessed marks one whose answer is only a guess. Only these two have Args.
	Unanswered bool     `json:"unanswered,omitempty"`
	Guessed    bool     `json:"guessed,omitempty"`
	Args       []string `json:"args,omitempty"`
	// Problem is set if an answer matched and could not be given, as when its template names a file that does not exist.
	Problem string `json:"problem,omitempty" redact:"text"`
}
