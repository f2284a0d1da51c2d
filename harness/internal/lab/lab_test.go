package lab

import (
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestPickIdle(t *testing.T) {
	labs := []Summary{{ID: "aa11", Scenario: "up", State: Kept}, {ID: "aa22", Scenario: "busy", State: Running}, {ID: "bb33", Scenario: "aa", State: Dead}}
	for _, c := range []struct {
		labs  []Summary
		names []string
		all   bool
		want  string
	}{
		{labs, nil, false, "aa11"},
		{labs, nil, true, "aa11 bb33"},
		{labs, []string{"busy", "aa1"}, false, "aa22 aa11"},
		{labs, []string{"aa"}, false, "bb33"},
		{labs, []string{"a"}, false, "say which lab: aa11 (up), aa22 (busy)"},
		{labs, []string{"up", "zz"}, false, `there is no lab "zz": proxygate ls lists them`},
		{labs[1:2], nil, false, ""},
	} {
		picked, err := PickIdle(c.labs, c.names, c.all)
		var got []string
		for _, s := range picked {
			got = append(got, s.ID)
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%v, all %v: %q, want %q", c.names, c.all, got, c.want)
		}
	}
}

func TestProxyURLEncodesEverySpecialCharacter(t *testing.T) {
	sc := &scenario.Scenario{Proxy: scenario.Proxy{TLS: true, Auth: &scenario.Auth{User: `CORP\ci`, Password: "p@ss w+$&;:/#%"}}}
	const want = "https://CORP%5Cci:p%40ss%20w%2B%24%26%3B%3A%2F%23%25@proxy2.lab.test:3128"
	if got := proxyURL(sc, wire.Proxies[1], true); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLinesAreWholeAndPrefixed(t *testing.T) {
	var out strings.Builder
	lines := &lineWriter{to: &out, prefix: "n | "}
	for _, piece := range []string{"a", "b\nc\n", "\nd"} {
		if _, err := lines.Write([]byte(piece)); err != nil {
			t.Fatal(err)
		}
	}
	if want := "n | ab\nn | c\nn | \n"; out.String() != want {
		t.Errorf("before Close: %q, want %q", &out, want)
	}
	if err := lines.Close(); err != nil || !strings.HasSuffix(out.String(), "n | d\n") {
		t.Errorf("after Close: %q, %v", &out, err)
	}
}
