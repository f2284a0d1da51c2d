package rules

import (
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

func TestAnAllowListIsToldOfAMirrorThatHidesRedirects(t *testing.T) {
	allow, old := []string{"dl.example.test"}, &evidence.MirrorUse{MayHideRedirects: []string{"dl.example.test"}}
	for name, c := range map[string]struct {
		allow  []string
		mirror string
		use    *evidence.MirrorUse
		want   string
	}{
		"old responses": {allow, "mirror", old, "responses for dl.example.test"},
		"an old run":    {allow, "mirror", nil, "the run was made by an earlier proxygate"},
		"new responses": {allow, "mirror", &evidence.MirrorUse{}, ""},
		"no mirror":     {allow, "", nil, ""},
		"no allow list": {nil, "mirror", old, ""},
	} {
		s := newStory()
		s.Scenario.Proxy.Allow, s.Scenario.Internet.Mirror, s.Run.Mirror = c.allow, c.mirror, c.use
		j := newJudge(s.Input)
		j.noteHiddenHosts()
		if got := strings.Join(j.notes, "\n"); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: the notes are %q, want %q", name, got, c.want)
		}
	}
}
