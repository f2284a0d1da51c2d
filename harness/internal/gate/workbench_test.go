package gate

import (
	"testing"

	"github.com/proxygate/proxygate/harness/scenario"
)

func TestWhichAdditionsKeepTheLab(t *testing.T) {
	draft := func() *scenario.Scenario {
		return &scenario.Scenario{Internet: scenario.Internet{
			Files:    []scenario.File{{URL: "https://a.test/list"}},
			Packages: []scenario.Package{{Repository: "https://a.test", Name: "app"}},
			StandIns: []scenario.StandIn{{Name: "tool"}},
		}}
	}
	for name, row := range map[string]struct {
		edit func(*scenario.Internet)
		keep bool
	}{
		"a file":                 {func(in *scenario.Internet) { in.Files = append(in.Files, scenario.File{}) }, true},
		"an image":               {func(in *scenario.Internet) { in.Images = append(in.Images, scenario.Image{}) }, true},
		"a repository":           {func(in *scenario.Internet) { in.Packages = append(in.Packages, scenario.Package{}) }, true},
		"a program":              {func(in *scenario.Internet) { in.StandIns = append(in.StandIns, scenario.StandIn{}) }, true},
		"a file's new text":      {func(in *scenario.Internet) { in.Files[0].Text = "new" }, false},
		"a package":              {func(in *scenario.Internet) { in.Packages = append(in.Packages, scenario.Package{Name: "b"}) }, false},
		"a program in a package": {func(in *scenario.Internet) { in.StandIns = append(in.StandIns, scenario.StandIn{Package: "app"}) }, false},
		"a real package":         {func(in *scenario.Internet) { in.DistributionPackages = []string{"jq"} }, false},
		"a unit in a package":    {func(in *scenario.Internet) { in.Packages[0].Units = map[string]string{"a.service": "a"} }, false},
		"a program's new answer": {func(in *scenario.Internet) { in.StandIns[0].Answers = []scenario.Answer{{}} }, false},
	} {
		edited := draft()
		if row.edit(&edited.Internet); onlyServesMore(draft(), edited) != row.keep {
			t.Errorf("%s: the lab is kept: %t", name, !row.keep)
		}
	}
}
