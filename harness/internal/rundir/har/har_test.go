package har

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
)

func each(flows ...evidence.Flow) iter.Seq2[evidence.Flow, error] {
	return func(yield func(evidence.Flow, error) bool) {
		for _, flow := range flows {
			if !yield(flow, nil) {
				return
			}
		}
	}
}

// required lists the fields that HAR 1.2 demands of each object, with their JSON kinds.
var required = map[string]string{
	"log":      "version:string creator:map entries:slice",
	"creator":  "name:string version:string",
	"entries":  "startedDateTime:string time:float64 request:map response:map cache:map timings:map",
	"request":  "method:string url:string httpVersion:string cookies:slice headers:slice queryString:slice headersSize:float64 bodySize:float64",
	"response": "status:float64 statusText:string httpVersion:string cookies:slice headers:slice content:map redirectURL:string headersSize:float64 bodySize:float64",
	"content":  "size:float64 mimeType:string",
	"timings":  "send:float64 wait:float64 receive:float64",
	"headers":  "name:string value:string", "queryString": "name:string value:string",
	"": "log:map",
}

func conform(t *testing.T, name string, value any) {
	t.Helper()
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			conform(t, name, item)
		}
	case map[string]any:
		known := []string{"comment"}
		for field := range strings.FieldsSeq(required[name]) {
			key, kind, _ := strings.Cut(field, ":")
			if got := reflect.ValueOf(value[key]).Kind().String(); got != kind {
				t.Errorf("%s.%s is %s, want %s", name, key, got, kind)
			}
			known = append(known, key)
			conform(t, key, value[key])
		}
		for key := range value {
			if !slices.Contains(known, key) && !strings.HasPrefix(key, "_") {
				t.Errorf("%s.%s is not in HAR", name, key)
			}
		}
	}
}

func TestHAR(t *testing.T) {
	flows := []evidence.Flow{
		{Route: evidence.Proxied, Target: "a.test:80", Method: "GET", URL: "http://a.test/?b=1%202&b=%zz#top", Status: 200, UserAgent: "tool", Millis: 2.5},
		{Route: evidence.Proxied, Target: "[fd00::1]:443", Method: "CONNECT", Open: true},
		{Route: evidence.Proxied, Method: "GET", URL: "/path", Problem: evidence.OriginForm, Detail: "\xff"},
		{Route: evidence.Direct, Target: "a.test:22", Node: "cp1"},
	}
	urls := []string{"http://a.test/?b=1%202&b=%zz", "https://[fd00::1]:443", "about:invalid", "tcp://a.test:22"}
	for n := range len(flows) + 1 {
		var out bytes.Buffer
		var generic any
		var har struct{ Log struct{ Entries []harEntry } }
		if err := errors.Join(Write(&out, each(flows[:n]...)), json.Unmarshal(out.Bytes(), &generic), json.Unmarshal(out.Bytes(), &har)); err != nil {
			t.Fatal(err)
		}
		conform(t, "", generic)
		if len(har.Log.Entries) != n {
			t.Fatalf("%d entries for %d flows", len(har.Log.Entries), n)
		}
		for i, entry := range har.Log.Entries {
			u, urlErr := url.Parse(entry.Request.URL)
			_, timeErr := time.Parse(time.RFC3339, entry.StartedDateTime)
			if urlErr != nil || timeErr != nil || !u.IsAbs() || entry.Request.URL != urls[i] ||
				entry.Time != entry.Timings.Send+entry.Timings.Wait+entry.Timings.Receive {
				t.Errorf("got %+v", entry)
			}
			if i == 0 && !slices.Equal(entry.Request.QueryString, []harPair{{"b", "1 2"}, {"b", "%zz"}}) {
				t.Errorf("query: %v", entry.Request.QueryString)
			}
		}
	}
}

func TestHARReturnsErrors(t *testing.T) {
	broken := func(yield func(evidence.Flow, error) bool) { yield(evidence.Flow{}, io.ErrUnexpectedEOF) }
	if err := Write(io.Discard, broken); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("reading: %v", err)
	}
	_, closed := io.Pipe()
	_ = closed.Close()
	if err := Write(closed, each()); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("writing: %v", err)
	}
}
