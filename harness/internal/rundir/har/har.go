// Package har writes flows in the HTTP Archive format, HAR 1.2.
package har

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/version"
)

// The types follow HAR 1.2. Fields that it lacks start with an underscore, as it asks.
type harEntry struct {
	StartedDateTime string      `json:"startedDateTime"`
	Time            float64     `json:"time"`
	Request         harRequest  `json:"request"`
	Response        harResponse `json:"response"`
	Cache           struct{}    `json:"cache"`
	Timings         harTimings  `json:"timings"`
	Comment         string      `json:"comment,omitempty"`

	Route   evidence.Route   `json:"_route"`
	Step    string           `json:"_step,omitempty"`
	Node    string           `json:"_node,omitempty"`
	Exe     string           `json:"_exe,omitempty"`
	Unit    string           `json:"_unit,omitempty"`
	Task    string           `json:"_task,omitempty"`
	Open    bool             `json:"_open,omitempty"`
	Problem evidence.Problem `json:"_problem,omitempty"`
}

type harMessage struct {
	HTTPVersion string    `json:"httpVersion"`
	Cookies     []harPair `json:"cookies"`
	Headers     []harPair `json:"headers"`
	HeadersSize int       `json:"headersSize"`
	BodySize    int64     `json:"bodySize"`
}

type harRequest struct {
	Method      string    `json:"method"`
	URL         string    `json:"url"`
	QueryString []harPair `json:"queryString"`
	harMessage
}

type harResponse struct {
	Status      int        `json:"status"`
	StatusText  string     `json:"statusText"`
	Content     harContent `json:"content"`
	RedirectURL string     `json:"redirectURL"`
	harMessage
}

type harContent struct {
	Size     int64  `json:"size"`
	MIMEType string `json:"mimeType"`
}

type harPair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type harTimings struct {
	Send    float64 `json:"send"`
	Wait    float64 `json:"wait"`
	Receive float64 `json:"receive"`
}

// Write writes a HAR 1.2 log with an entry for each flow, holding only one in memory.
func Write(w io.Writer, flows iter.Seq2[evidence.Flow, error]) error {
	out := bufio.NewWriterSize(w, 64<<10)
	creator, err := json.Marshal(version.String())
	if err != nil {
		return err
	}
	// A bufio.Writer keeps its first error for later writes and Flush.
	_, _ = fmt.Fprintf(out, `{"log":{"version":"1.2","creator":{"name":"proxygate","version":%s},"entries":[`+"\n", creator)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	separator := ""
	for flow, err := range flows {
		if err != nil {
			return err
		}
		_, _ = out.WriteString(separator)
		separator = ","
		if err := encoder.Encode(newHAREntry(flow)); err != nil {
			return err
		}
	}
	_, _ = out.WriteString("]}}\n")
	return out.Flush()
}

func newHAREntry(f evidence.Flow) harEntry {
	message := func(size int64) harMessage {
		return harMessage{HTTPVersion: "unknown", Cookies: []harPair{}, Headers: []harPair{}, HeadersSize: -1, BodySize: size}
	}
	entry := harEntry{
		StartedDateTime: f.Time.UTC().Format("2006-01-02T15:04:05.000Z07:00"),
		Time:            f.Millis,
		Request: harRequest{
			Method: cmp.Or(f.Method, http.MethodConnect), URL: harURL(f), QueryString: query(f.URL), harMessage: message(f.Sent),
		},
		Response: harResponse{
			Status: f.Status, StatusText: http.StatusText(f.Status),
			Content: harContent{Size: f.Received, MIMEType: "x-unknown"}, harMessage: message(f.Received),
		},
		Timings: harTimings{Wait: f.Millis},
		Comment: f.Detail,
		Route:   f.Route, Step: f.Step, Node: f.Node, Exe: f.Exe, Unit: f.Unit, Task: f.Task, Open: f.Open, Problem: f.Problem,
	}
	if f.UserAgent != "" {
		entry.Request.Headers = []harPair{{"User-Agent", f.UserAgent}}
	}
	return entry
}

// harURL is absolute and has no fragment, as HAR demands, also for a flow that had no URL.
func harURL(f evidence.Flow) string {
	switch {
	case f.Target == "":
		return "about:invalid"
	case f.URL != "":
		absolute, _, _ := strings.Cut(f.URL, "#")
		return absolute
	case f.Route == evidence.Direct:
		return cmp.Or(f.Protocol, "tcp") + "://" + f.Target
	case f.Method != http.MethodConnect || strings.HasSuffix(f.Target, ":80"):
		return "http://" + f.Target
	}
	return "https://" + f.Target
}

// query keeps the order and the repeats that url.Values would lose.
func query(rawURL string) []harPair {
	rawURL, _, _ = strings.Cut(rawURL, "#")
	_, raw, _ := strings.Cut(rawURL, "?")
	unescape := func(s string) string {
		if plain, err := url.QueryUnescape(s); err == nil {
			return plain
		}
		return s
	}
	pairs := []harPair{}
	for field := range strings.SplitSeq(raw, "&") {
		if field != "" {
			name, value, _ := strings.Cut(field, "=")
			pairs = append(pairs, harPair{unescape(name), unescape(value)})
		}
	}
	return pairs
}
