package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

const maxPageFindings = 300

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/page.js
	pageJS string
)

// page is report.html. All but the table of flows is rendered here, and shows without JavaScript.
type page struct {
	Report evidence.Report
	Run    evidence.Run

	Word, Totals, Size, Versions string
	Description, Reproduce       string
	Gaps, Notes                  []string
	Findings                     []card
	// Uncounted has the lists of findings that play no part in the verdict.
	Uncounted                          []cardList
	Unreached                          []site
	MoreFindings, MoreSites, MoreFlows string
	Lanes                              []lane
	Grid                               grid
	Steps                              []evidence.Step
	// BesideLogs is set if the page is in the run's own folder.
	BesideLogs bool

	Policy string
	Style  template.CSS
	Script template.JS
	Flows  template.JS
}

type card struct {
	finding
	Kind, Anchor string
}

type cardList struct {
	Title string
	Total int
	Cards []card
}

func writePage(w io.Writer, saved *rundir.Saved, r evidence.Report, besideLogs bool) error {
	context := readExcerpts(saved)
	p := page{
		Report: r, Run: saved.Run, Word: verdictWord(r.Verdict), Totals: totals(r), Versions: versions(saved.Run),
		Description: saved.Scenario.Description, Gaps: shown(r.Gaps), Notes: notesOf(r),
		Findings: cards(r.Findings, context), Uncounted: uncounted(r, context), Steps: stepsOf(saved), BesideLogs: besideLogs,
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + digest(pageCSS) + "; script-src " + digest(pageJS),
		Style:  template.CSS(pageCSS), Script: template.JS(pageJS),
	}
	if r.Verdict != evidence.Pass {
		p.Reproduce = plain.Visible(r.Reproduce)
	}
	var leftOut int
	if p.Unreached, leftOut = unreachedSites(r, maxListedSites, full); leftOut > 0 {
		p.MoreSites = "report.json has " + count(leftOut, "more site") + "."
	}
	if more := len(r.Findings) - len(p.Findings); more > 0 {
		p.MoreFindings = "report.json has " + count(more, "more finding") + "."
	}

	seen := newActivities()
	all, table := readFlows(saved, r, seen)
	readSettings(saved, seen)
	p.Lanes, p.Grid = all.lanes(), seen.grid(saved, r)
	p.Size = fmt.Sprintf("%s, %s, %s, %s", count(len(saved.Scenario.Nodes), "node"), count(len(saved.Run.Steps), "step"),
		count(table.total, "flow"), time.Duration(stepSeconds(saved.Run)*float64(time.Second)).Round(100*time.Millisecond))
	if table.kept < table.total {
		p.MoreFlows = fmt.Sprintf("This table holds %s of %s flows: the first %s, then only wrong ones. The picture and the grid count them all, and flows.jsonl lists them all.",
			thousands(table.kept), thousands(table.total), thousands(maxTableFlows))
	}
	// Marshal escapes < and &, so no text can end the script element.
	data, err := json.Marshal(table)
	if err != nil {
		return err
	}
	p.Flows = template.JS(data)

	layout, err := template.New("page").Funcs(template.FuncMap{"label": label}).Parse(pageHTML)
	if err != nil {
		return err
	}
	return layout.Execute(w, p)
}

func readFlows(saved *rundir.Saved, r evidence.Report, seen activities) (routes, *flowTable) {
	all, table := routes{}, newFlowTable(saved.Run.Started)
	inside, withErrors := zone.Of(saved.Scenario, saved.Run), newErrorFlows(r.Findings)
	for f, err := range saved.Flows() {
		if err != nil {
			continue // the rules have reported it as a gap
		}
		name := ""
		if c := component.OfFlow(saved.Scenario.Components, &f); c != nil {
			name = c.Name
		}
		taken := route{
			who:      cmp.Or(whoOf(name, f.Node, f.Actor, ""), "unknown process"),
			host:     cmp.Or(label(zone.Host(f.Target)), "no target"),
			internal: inside.Inside(&f), wrong: withErrors.rule(&f),
		}
		if f.Route == evidence.Proxied {
			taken.lane = "proxy"
			if f.Proxy == "second" {
				taken.lane = "second proxy"
			}
		}
		all.add(taken)
		table.add(f, taken)
		seen.flow(taken.who, f, taken.wrong)
	}
	return all, table
}

func readSettings(saved *rundir.Saved, seen activities) {
	var snapshots []evidence.Snapshot
	for s, err := range saved.Snapshots() {
		if err == nil {
			seen.read[s.Step], snapshots = true, append(snapshots, s)
		}
	}
	for _, s := range holders.Read(saved.Scenario.Components, saved.Run, snapshots) {
		for _, h := range s.All {
			// A process that has ended is not part of the state after the step.
			if h.Kind == evidence.Seen {
				continue
			}
			actor, file := h.Actor, h.File
			if h.Kind == evidence.Login {
				actor, file = evidence.Actor{}, "login shell"
			}
			seen.holder(whoOf(h.ComponentName(), s.Node, actor, file), s.Step, h.Holder)
		}
	}
}

func cards(findings []evidence.Finding, context excerpts) []card {
	var out []card
	for i, f := range findings[:min(len(findings), maxPageFindings)] {
		d := describe(f, full)
		for j, s := range f.Source {
			d.Sources[j].Context = context.around(s)
		}
		out = append(out, card{d, kindOf(f.Severity), anchor(i)})
	}
	return out
}

func uncounted(r evidence.Report, context excerpts) []cardList {
	var lists []cardList
	add := func(kind, title string, findings []evidence.Finding, context excerpts) {
		list := cardList{Title: title, Total: len(findings), Cards: cards(findings, context)}
		for i := range list.Cards {
			list.Cards[i].Kind, list.Cards[i].Anchor = kind, kind+"-"+list.Cards[i].Anchor
		}
		if list.Total > 0 {
			lists = append(lists, list)
		}
	}
	base := baseOf(r)
	add("accepted", "Accepted by the baseline", r.Accepted, context)
	add("old", "Old: also found at "+baseName(base), base.Old, context)
	// The sources of these are lines of the base, and the saved excerpts are lines of the change.
	add("fixed", "Fixed: found only at "+baseName(base), base.Fixed, nil)
	return lists
}

// anchor leads to a finding's card or, if it has none, to where the page says so.
func anchor(i int) string {
	if i >= maxPageFindings {
		return "more-findings"
	}
	return "finding-" + strconv.Itoa(i+1)
}

func versions(run evidence.Run) string {
	started := ""
	if !run.Started.IsZero() {
		started = run.Started.UTC().Format("2006-01-02 15:04:05 UTC")
	}
	return label(phrase.Join(" · ", started, labelled("proxygate", run.Proxygate), labelled("engine", run.Engine)))
}

// digest lets the page's own style and script run, and no other. A browser hashes them with LF line ends.
func digest(source string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(source, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
