package standalone

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/proxygate/proxygate/fakeproxy"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

// maxRows is how many targets a summary lists.
const maxRows = 30

// A tally counts the exchanges with each target, for the summary of exec.
type tally struct {
	rows map[string]*row
}

type row struct {
	target            string
	requests, tunnels int
	sent, received    int64
	problems          map[fakeproxy.Problem]int
}

func (t *tally) add(x fakeproxy.Exchange) {
	r := t.rows[x.Target]
	if r == nil {
		r = &row{target: cmp.Or(x.Target, "(no target)"), problems: map[fakeproxy.Problem]int{}}
		t.rows[x.Target] = r
	}
	if x.Method == http.MethodConnect {
		r.tunnels++
	} else {
		r.requests++
	}
	if x.Tunnel == 0 { // the bytes of a request inside a tunnel are counted with the tunnel
		r.sent += x.Sent
		r.received += x.Received
	}
	if x.Problem != "" {
		r.problems[x.Problem]++
	}
}

func (t *tally) summary(forward bool) string {
	var out strings.Builder
	if len(t.rows) == 0 {
		out.WriteString("proxygate: nothing went through the proxy.\n")
	} else {
		t.writeTable(&out)
		if !forward {
			out.WriteString("No real host was dialled: --forward lets requests through.\n")
		}
	}
	out.WriteString("A connection that ignores the proxy is not seen here: only the lab (proxygate run) can see a bypass.\n")
	return out.String()
}

func (t *tally) writeTable(out *strings.Builder) {
	// Targets with problems come first, so that they are not among the rows left out.
	rows := slices.SortedFunc(maps.Values(t.rows), func(a, b *row) int {
		return cmp.Or(len(b.problems)-len(a.problems), b.requests+b.tunnels-a.requests-a.tunnels, cmp.Compare(a.target, b.target))
	})
	var requests, tunnels int
	for _, r := range rows {
		requests, tunnels = requests+r.requests, tunnels+r.tunnels
	}
	fmt.Fprintf(out, "proxygate: %s and %s went to the proxy.\n", phrase.Count(requests, "request"), phrase.Count(tunnels, "tunnel"))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "  TARGET\tREQUESTS\tTUNNELS\tSENT\tRECEIVED\tPROBLEMS")
	for _, r := range rows[:min(len(rows), maxRows)] {
		var problems []string
		for _, problem := range slices.Sorted(maps.Keys(r.problems)) {
			problems = append(problems, fmt.Sprintf("%d %s", r.problems[problem], problem))
		}
		_, _ = fmt.Fprintf(table, "  %s\t%d\t%d\t%s\t%s\t%s\n",
			plain.Line(r.target), r.requests, r.tunnels, size(r.sent), size(r.received), cmp.Or(strings.Join(problems, ", "), "-"))
	}
	_ = table.Flush()
	if more := len(rows) - maxRows; more > 0 {
		fmt.Fprintf(out, "  and %s; --out records them all\n", phrase.Count(more, "more target"))
	}
}
