// Package capture turns what a fakeproxy saw into flows.
package capture

import (
	"github.com/proxygate/proxygate/fakeproxy"
	"github.com/proxygate/proxygate/harness/evidence"
)

// Flow is an exchange as evidence. Who made it is for the caller to add.
func Flow(x fakeproxy.Exchange) evidence.Flow {
	return evidence.Flow{
		Time:      x.Time.UTC(),
		Route:     evidence.Proxied,
		Target:    x.Target,
		Step:      x.Step,
		Method:    x.Method,
		URL:       x.URL,
		Status:    x.Status,
		UserAgent: x.UserAgent,
		Sent:      x.Sent,
		Received:  x.Received,
		Millis:    float64(x.Duration.Microseconds()) / 1000,
		Open:      x.Open || x.Unfinished,
		Problem:   evidence.Problem(x.Problem),
		Detail:    x.Detail,
	}
}
