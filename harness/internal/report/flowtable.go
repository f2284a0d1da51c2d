package report

import (
	"cmp"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

const (
	maxTableFlows = 100_000
	// maxLateWrong further flows are kept if they have an error, since those are what a reader looks for.
	maxLateWrong = 10_000
	maxCellBytes = 300
)

// flowTable is the flows as page.js reads them: a row of numbers for each, in
// which a text is its index in Strings. Most texts repeat, so the page stays small and filters quickly.
type flowTable struct {
	Numbers []string `json:"numbers"`
	Texts   []string `json:"texts"`
	Strings []string `json:"strings"`
	Cells   []int64  `json:"cells"`

	index       map[string]int64
	start       time.Time
	kept, total int
}

func newFlowTable(start time.Time) *flowTable {
	return &flowTable{
		Numbers: []string{"at", "sent", "received"},
		Texts:   []string{"step", "node", "who", "program", "task", "route", "target", "host", "zone", "request", "result", "wrong", "detail"},
		Strings: []string{""}, Cells: []int64{},
		index: map[string]int64{"": 0}, start: start,
	}
}

func (t *flowTable) add(f evidence.Flow, r route) {
	t.total++
	if t.kept >= maxTableFlows && (r.wrong == "" || t.kept >= maxTableFlows+maxLateWrong) {
		return
	}
	t.kept++
	if t.start.IsZero() {
		t.start = f.Time
	}
	t.Cells = append(t.Cells, max(0, f.Time.Sub(t.start).Milliseconds()), f.Sent, f.Received)
	for _, text := range []string{
		f.Step, f.Node, r.who, phrase.Join(" ", f.Exe, f.Script, bracketed(cmp.Or(f.Pod, f.Unit))), taskOf(f.Actor), string(f.Route),
		f.Target, r.host, zoneWord(r.internal), phrase.Join(" ", f.Method, f.URL, f.Protocol), resultOf(f), r.wrong,
		phrase.Join(", ", r.lane, labelled("dialled as", f.Address), f.Detail),
	} {
		i, ok := t.index[text]
		if !ok {
			text = label(text)
			if i, ok = t.index[text]; !ok {
				i = int64(len(t.Strings))
				t.index[text], t.Strings = i, append(t.Strings, text)
			}
		}
		t.Cells = append(t.Cells, i)
	}
}

// label shortens and escapes a name from the lab for the page.
func label(text string) string { return plain.Visible(head(text, maxCellBytes)) }
