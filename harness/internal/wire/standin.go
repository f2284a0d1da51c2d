package wire

const (
	// StandIns holds the scenario's stand-ins as JSON. The gateway writes it.
	StandIns = Dir + "/stand-ins.json"
	// StandInKey is the key of the certificates that stand-ins write and present.
	StandInKey = Dir + "/stand-in.key"
	// StandInSocket is where a stand-in tells its node's agent of a call: it sends a StandInReport as JSON,
	// and waits for one byte. It has a path so that a service with a network namespace of its own reaches it too.
	StandInSocket = Scratch + "/stand-in.sock"
)

// StandInReport is what a stand-in says of a call. The fields are those of evidence.StandInCall.
type StandInReport struct {
	StandIn    string
	Unanswered bool     `json:",omitempty"`
	Guessed    bool     `json:",omitempty"`
	Args       []string `json:",omitempty"`
	Problem    string   `json:",omitempty"`
}

// StandInCall is a report with the process that made it. The Attempt has no address.
type StandInCall struct {
	StandInReport
	Attempt
}
