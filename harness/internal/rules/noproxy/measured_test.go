package noproxy

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// measuredAs maps the programs of measured.jsonl to their models.
var measuredAs = map[string]Client{
	"go-1.26.8": Go, "curl-7.88.1": Curl, "curl-8.14.1": Curl8, "wget-1.21.3": Wget, "wget-1.25.0": Wget,
	"urllib-3.11.2": Urllib, "urllib-3.13.5": Urllib, "requests-2.28.1": Requests, "requests-2.32.3": Requests232,
	"apt-2.6.1": Apt, "apt-3.0.4": Apt, "git-2.39.5": Git, "git-2.47.3": Git8, "librepo-1.14.5": Librepo, "librepo-1.20.0": Librepo8,
}

func TestModelsAgreeWithMeasurements(t *testing.T) {
	data, err := os.ReadFile("testdata/measured.jsonl")
	if err != nil || len(data) == 0 {
		t.Fatalf("no measurements: %v", err)
	}
	for line := range bytes.Lines(data) {
		var c struct {
			ID, URL           string
			Env, Results, Via map[string]string
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		if len(c.Results) != len(measuredAs) {
			t.Errorf("%s has %d results, want %d", c.ID, len(c.Results), len(measuredAs))
		}
		for program, want := range c.Results {
			if c.ID == "control-proxy-port-closed" {
				want = Proxied // It was the network that failed.
			}
			got := Route(measuredAs[program], c.Env, c.URL)
			if got.Route != want {
				t.Errorf("%s: %s: got %+v, want %s", c.ID, program, got, want)
			}
			if via := c.Via[program]; via != "" && !strings.HasSuffix(got.Proxy, "://"+via) {
				t.Errorf("%s: %s: got the proxy %s, want %s", c.ID, program, got.Proxy, via)
			}
		}
	}
}
