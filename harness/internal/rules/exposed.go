package rules

import (
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// judgeExposed is the rule credential-exposed.
func (j *judge) judgeExposed(s *holders.State) {
	for _, place := range s.Exposed {
		j.found.addOnce(evidence.Identity{Rule: rulebook.CredentialExposed, File: place.File}, s, func() evidence.Finding {
			f := evidence.Finding{
				Message: "the proxy's password is in " + place.File + ", which every user can read", Place: place,
				Hint: "Give the file mode 0600. systemd shows Environment= to every user, so for a service use an EnvironmentFile= of that mode.",
			}
			if at := strings.Index(place.Text, redact.Mask); at >= 0 {
				f.Mark = [2]int{at, at + len(redact.Mask)}
			}
			return f
		})
	}
}
