package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// The picture's measures, in SVG units.
const (
	pictureWidth = 1000
	boxWidth     = 290
	boxHeight    = 40
	boxPitch     = 48
	boxChars     = 34
	// maxBoxes is how many programs, or hosts, a lane shows before it folds the rest into one box.
	maxBoxes = 12
	// maxRoutes bounds memory when a run talks to ever new hosts.
	maxRoutes = 20_000
)

// route is a kind of flow. Its lane is a proxy's name, or "" for direct connections.
type route struct {
	lane, who, host string
	internal        bool
	// wrong is the rule that it breaks, if any.
	wrong string
}

type routes map[route]int

func (all routes) add(r route) {
	if all[r] == 0 && len(all) >= maxRoutes && (r.wrong == "" || len(all) >= 2*maxRoutes) {
		r.host = "further hosts"
	}
	all[r]++
}

// lane is one way out: programs on the left, hosts on the right, and a proxy or nothing between them.
// A proxy is a bar that the lines cross, so that each line still joins a program to its host.
type lane struct {
	Title, Proxy   string
	Route          string
	Summary        string
	Height, Middle int
	Boxes          []box
	Lines          []line
}

type box struct {
	X, Y                 int
	Name, Label, Caption string
	Host, Folded         bool
	Internal, Wrong      bool
}

type line struct {
	Path, Title  string
	Width        float64
	Wrong        bool
	MarkX, MarkY int
}

func (all routes) lanes() []lane {
	byLane := map[string]routes{}
	for r, n := range all {
		if byLane[r.lane] == nil {
			byLane[r.lane] = routes{}
		}
		byLane[r.lane][r] = n
	}
	var lanes []lane
	for _, name := range slices.Sorted(maps.Keys(byLane)) {
		l := byLane[name].draw()
		l.Title, l.Route = "Direct", "direct"
		if name != "" {
			l.Title, l.Proxy, l.Route = "Through the "+name, name, "proxy"
		}
		lanes = append(lanes, l)
	}
	if len(lanes) > 0 && lanes[0].Proxy == "" {
		lanes = append(lanes[1:], lanes[0])
	}
	return lanes
}

// party is one end of a route: a program or a host.
type party struct {
	name             string
	flows, wrong     int
	rules            []string
	internal, folded bool
}

func (p *party) count(flows int, rules ...string) {
	p.flows += flows
	for _, rule := range rules {
		if rule != "" && !slices.Contains(p.rules, rule) {
			p.rules = append(p.rules, rule)
			slices.Sort(p.rules)
		}
	}
}

// parties ranks one side of a lane, and gives each name's place in it. Wrong ones are the last to be folded.
func (all routes) parties(noun string, nameOf func(route) string) ([]*party, map[string]int) {
	byName := map[string]*party{}
	for r, n := range all {
		p := byName[nameOf(r)]
		if p == nil {
			p = &party{name: nameOf(r)}
			byName[p.name] = p
		}
		p.internal = p.internal || r.internal
		p.count(n, r.wrong)
		if r.wrong != "" {
			p.wrong += n
		}
	}
	ranked := slices.SortedFunc(maps.Values(byName), func(a, b *party) int {
		return cmp.Or(b.wrong-a.wrong, b.flows-a.flows, strings.Compare(a.name, b.name))
	})
	place := map[string]int{}
	for i, p := range ranked {
		place[p.name] = min(i, maxBoxes-1)
	}
	if len(ranked) <= maxBoxes {
		return ranked, place
	}
	rest := &party{name: count(len(ranked)-maxBoxes+1, "more "+noun), folded: true}
	for _, p := range ranked[maxBoxes-1:] {
		rest.count(p.flows, p.rules...)
		rest.wrong += p.wrong
	}
	return append(ranked[:maxBoxes-1], rest), place
}

func (all routes) draw() lane {
	programs, programAt := all.parties("program", func(r route) string { return r.who })
	hosts, hostAt := all.parties("host", func(r route) string { return r.host })
	l := lane{Height: max(len(programs), len(hosts), 2) * boxPitch}
	l.Middle = l.Height / 2
	centre := func(i, of int) int { return l.Middle + (2*i+1-of)*boxPitch/2 }
	total, wrong := 0, 0
	for i, p := range programs {
		l.Boxes = append(l.Boxes, p.box(1, centre(i, len(programs)), false))
		total, wrong = total+p.flows, wrong+p.wrong
	}
	for i, p := range hosts {
		l.Boxes = append(l.Boxes, p.box(pictureWidth-boxWidth-1, centre(i, len(hosts)), true))
	}
	l.Summary = count(total, "flow")
	if wrong > 0 {
		l.Summary += ", " + thousands(wrong) + " wrong"
	}

	// Wrong lines sort last, so that they are drawn on top.
	links := map[[3]int]*party{}
	for r, n := range all {
		key := [3]int{min(len(r.wrong), 1), programAt[r.who], hostAt[r.host]}
		if links[key] == nil {
			links[key] = &party{}
		}
		links[key].count(n, r.wrong)
	}
	for _, key := range slices.SortedFunc(maps.Keys(links), func(a, b [3]int) int { return slices.Compare(a[:], b[:]) }) {
		from, to := centre(key[1], len(programs)), centre(key[2], len(hosts))
		l.Lines = append(l.Lines, links[key].line(programs[key[1]].name+" → "+hosts[key[2]].name, from, to))
	}
	return l
}

func (p *party) box(x, centre int, host bool) box {
	b := box{X: x, Y: centre - boxHeight/2, Name: p.name, Host: host, Folded: p.folded, Wrong: p.wrong > 0}
	b.Label, b.Caption = head(p.name, boxChars), count(p.flows, "flow")
	if host && !p.folded {
		b.Label, b.Internal = tail(p.name, boxChars), p.internal
		b.Caption = zoneWord(p.internal) + " · " + b.Caption
	}
	if len(p.rules) > 0 {
		b.Caption += " · ✕ " + p.rules[0]
	}
	if len(p.rules) > 1 {
		b.Caption += ellipsis
	}
	return b
}

func zoneWord(internal bool) string {
	if internal {
		return "internal"
	}
	return "outside"
}

func (p *party) line(title string, from, to int) line {
	const left, middle, right = boxWidth + 1, pictureWidth / 2, pictureWidth - boxWidth - 1
	l := line{
		Title: phrase.Join(", ", title+": "+count(p.flows, "flow"), strings.Join(p.rules, ", ")),
		Width: math.Round(15+8*math.Log10(float64(p.flows))) / 10,
		Wrong: len(p.rules) > 0,
	}
	if l.Wrong {
		// Keep clear of a line without errors between the same two boxes.
		from, to = from-8, to-8
	}
	l.Path = fmt.Sprintf("M%d %dC%d %[2]d %[3]d %[4]d %d %[4]d", left, from, middle, to, right)
	// The curve's point at t = 3/4, which is past the proxy's bar.
	l.MarkX, l.MarkY = (left+36*middle+27*right)/64, (10*from+54*to)/64
	return l
}

// BarHeight leaves room for the bar's outline.
func (l lane) BarHeight() int { return l.Height - 2 }
