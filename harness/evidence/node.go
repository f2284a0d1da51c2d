package evidence

import "net/netip"

// AddedAddress is an address that a node gave to one of its interfaces, such as a virtual IP or a container bridge's.
type AddedAddress struct {
	Node string `json:"node"`
	// Prefix is the address with the length of its subnet.
	Prefix netip.Prefix `json:"prefix"`
}

// PendingKind is a kind of work that a node has yet to do.
type PendingKind string

// The kinds of pending work.
const (
	// PendingJob is a service whose program has yet to start, or a one-shot service that has yet to end.
	PendingJob PendingKind = "job"
	// PendingReadiness is a service whose program runs, but has not told systemd that it is ready.
	PendingReadiness PendingKind = "readiness"
	// PendingTimer is a timer of the deployment whose unit has never run.
	PendingTimer PendingKind = "timer"
	// PendingCron is a crontab or a cron script that the deployment wrote, on a node where cron runs.
	PendingCron PendingKind = "cron"
	// PendingRestart is a service that keeps failing and being restarted.
	PendingRestart PendingKind = "restart"
	// PendingScript is a script that is in the middle of a sleep command.
	PendingScript PendingKind = "script"
)

// Pending is work that a node had not done after a step. Whatever traffic it would cause is not in the evidence.
type Pending struct {
	Node string      `json:"node"`
	Kind PendingKind `json:"kind"`
	// Actor is the unit or the script.
	Actor
	// Timer is the timer that would start the unit.
	Timer string `json:"timer,omitempty"`
}
