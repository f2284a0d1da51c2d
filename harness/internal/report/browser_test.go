//go:build browser

package report

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/proxygate/proxygate/harness/internal/rundir"
)

var screenshots = flag.String("screenshots", "", "a `folder` to put pictures of the sample page in")

// tab is a report, open in Chromium.
type tab struct {
	testing.TB
	ctx context.Context
}

// open fails the test at its end if the page fetched anything, broke its policy or threw.
func open(t testing.TB, saved *rundir.Saved) tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.UserDataDir(t.TempDir()),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(2*time.Minute))
	if path := os.Getenv("CHROMIUM"); path != "" {
		options = append(options, chromedp.ExecPath(path))
	}
	address := (&url.URL{Scheme: "file", Path: filepath.Join(saved.Dir, rundir.HTMLFile)}).String()
	var mu sync.Mutex
	var trouble []string
	listen := func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Request.URL != address && !strings.HasPrefix(e.Request.URL, "data:") {
				trouble = append(trouble, "fetched "+e.Request.URL)
			}
		case *log.EventEntryAdded:
			trouble = append(trouble, e.Entry.Text)
		case *runtime.EventExceptionThrown:
			trouble = append(trouble, fmt.Sprint("threw ", e.ExceptionDetails))
		}
	}
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, _ = chromedp.NewContext(ctx, chromedp.WithListener(listen))
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx)
		release()
		stop()
		mu.Lock()
		defer mu.Unlock()
		if len(trouble) > 0 {
			t.Errorf("the page: %q", trouble)
		}
	})
	page := tab{t, ctx}
	page.do(chromedp.EmulateViewport(1200, 900), chromedp.Navigate(address))
	return page
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

func (p tab) eval(expression string) string {
	p.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		p.Fatalf("%s: %v", expression, err)
	}
	return value
}

// expect waits until an expression has a value.
func (p tab) expect(expression, want string) {
	p.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; {
		got := p.eval(expression)
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			p.Fatalf("%s is %q, want %q", expression, got, want)
		}
	}
}

func (p tab) click(selector string) { p.Helper(); p.do(chromedp.Click(chromedp.CSS(selector))) }

func (p tab) scheme(name string) {
	p.Helper()
	p.do(chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
		_, err := cdp.Call(ctx, t, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
		})
		return err
	}))
}

func (p tab) photograph(name string) {
	p.Helper()
	if *screenshots == "" {
		return
	}
	picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644)
	}
	if err != nil {
		p.Fatal(err)
	}
}

func textsOf(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent.trim()).join('|')", selector)
}

// leastContrast is the worst WCAG 2 contrast ratio of any visible text with what is behind it.
const leastContrast = `(() => {
	const light = (color) => color.match(/[\d.]+/g).slice(0, 3).map((c) => c / 255)
		.map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const behind = (e) => {
		const color = getComputedStyle(e).backgroundColor;
		return color === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : color;
	};
	return Math.min(...[...document.querySelectorAll("body *:not(svg *)")].filter((e) => e.checkVisibility() && e.textContent).map((e) => {
		const ratio = light(getComputedStyle(e).color) / light(behind(e));
		return Math.max(ratio, 1 / ratio);
	}));
})()`

func TestBrowserShowsAFailure(t *testing.T) {
	s := faultyRun()
	slices.Reverse(s.flows) // the table must put them back in order
	saved, _ := s.judged(t)
	p := open(t, saved)
	p.expect(textsOf("#verdict"), "FAIL")
	p.expect(textsOf("#findings h3"), "error bypass 2 times|error internal-via-proxy|error proxy-leak")
	p.expect(textsOf("#finding-3 mark"), "http://proxy.lab.test:3128")
	p.expect(textsOf(".box.wrong > title"), "runtime|registry.corp.test|downloads|dl.example.test")
	p.expect(`[...document.querySelectorAll(".line.wrong")].map(e => getComputedStyle(e).strokeDasharray !== "none")`, "true,true")
	p.expect(textsOf("#shown"), "15 of 15")

	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		p.scheme(scheme)
		p.expect(leastContrast+" >= 4.5", "true")
		backgrounds[p.eval("getComputedStyle(document.body).backgroundColor")] = true
		p.photograph(scheme)
	}
	if len(backgrounds) != 2 {
		t.Errorf("light and dark share a background: %v", backgrounds)
	}

	p.click(`a[data-host="cp1"] rect`)
	p.expect(textsOf("#shown"), "4 of 15")
	p.click(`#grid a.proxy[data-who="runtime"][data-step="deploy"]`)
	p.expect(textsOf("#rows span:nth-child(3)"), "cp1|w1")
	p.click("button[type=reset]")
	p.expect(textsOf("#shown"), "15 of 15")
	p.click("input[name=wrong]")
	p.expect(textsOf("#rows span:last-child"), "✕ bypass|✕ bypass|✕ internal-via-proxy")
	p.do(chromedp.SendKeys(chromedp.CSS("input[name=text]"), "FETCH -cp1"))
	p.expect(textsOf("#shown"), "1 of 15")
	p.click("#rows .row")
	p.expect(textsOf("#chosen dd")+`.includes("download : Fetch the tool")`, "true")

	p.do(chromedp.EmulateViewport(380, 800))
	p.expect("document.documentElement.scrollWidth <= innerWidth", "true")
	p.photograph("narrow")
}

func TestBrowserShowsLabTextAsText(t *testing.T) {
	p := open(t, hostileRun(t))
	p.click("#rows .row")
	for _, selector := range []string{"h1", "#gaps li", "#finding-1 > p:not(.hint)", ".reproduce code", "#rows span:nth-child(3)", "#chosen dd:nth-of-type(2)", "#grid thead th:last-child"} {
		p.expect(textsOf(selector)+".slice(0, 44)", hostile[:44])
	}
	p.expect(`document.querySelectorAll("img, [onerror], script").length`, "2")
	p.expect(`[...document.querySelectorAll("#run a")].every(a => a.protocol === "file:")`, "true")
}

func TestBrowserShowsAnEmptyRun(t *testing.T) {
	s := cleanRun()
	s.flows, s.snapshots, s.run.Steps, s.run.Gaps = nil, nil, nil, []string{"the engine went away"}
	saved, _ := s.judged(t)
	p := open(t, saved)
	p.expect(textsOf("#verdict, #shown"), "INCONCLUSIVE|0 of 0")
	p.expect(textsOf("#gaps li")+`.includes("the engine went away")`, "true")
	p.photograph("empty")
}

func TestBrowserPagesThroughManyFlows(t *testing.T) {
	saved, _ := crowdedRun(maxTableFlows + 500).judged(t)
	p := open(t, saved)
	p.expect(textsOf("#cut")+`.includes("100,001 of 100,500")`, "true")
	p.do(chromedp.Focus(chromedp.CSS("#table")), chromedp.KeyEvent(kb.End))
	p.expect(textsOf("#rows [aria-selected=true] span:nth-child(6)"), "last.example.test:443")
	p.expect(`Math.abs(document.querySelector("#rows .row:last-child").getBoundingClientRect().bottom - table.getBoundingClientRect().bottom) < 2`, "true")
	p.expect(`document.querySelectorAll("*").length < 2000`, "true")
	p.photograph("crowded")
	p.do(chromedp.SendKeys(chromedp.CSS("input[name=text]"), "package-77777."))
	p.expect(textsOf("#rows span:nth-child(6)"), "mirror17.example.test:80")
}

// BenchmarkBrowser100000Flows loads the page, and searches its table, until the result is laid out.
func BenchmarkBrowser100000Flows(b *testing.B) {
	saved, _ := crowdedRun(100_000).judged(b)
	p := open(b, saved)
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			tab{b, p.ctx}.do(chromedp.Reload())
		}
	})
	b.Run("search", func(b *testing.B) {
		for b.Loop() {
			tab{b, p.ctx}.eval(`(form.elements.text.value = "package-7", filter(), table.offsetHeight)`)
		}
	})
}

func TestBrowserShowsSourcesAndCoverage(t *testing.T) {
	page := open(t, tracedRun(t))
	page.expect(textsOf("#finding-1 .place"), "roles/download/tasks/main.yml:6|site.yml:3")
	page.expect(textsOf("#finding-1 details[open] .marked"), "- name: Fetch the tool")
	page.expect(`document.querySelectorAll("#coverage tbody tr").length`, "7")
	for _, scheme := range []string{"light", "dark"} {
		page.scheme(scheme)
		page.expect(leastContrast+" >= 4.5", "true")
		page.photograph("sources-" + scheme)
	}
}
