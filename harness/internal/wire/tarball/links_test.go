package tarball

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each case is a set of links in home/project, and paths that must read the same after the copy as before it.
func TestLinksLeadToTheSameContent(t *testing.T) {
	for name, c := range map[string]struct {
		links map[string]string
		read  []string
	}{
		"absolute, to a folder outside": {map[string]string{"group_vars": "TOP/common"}, []string{"group_vars/all.yml"}},
		"absolute, to a file outside":   {map[string]string{"vars.yml": "TOP/common/all.yml"}, []string{"vars.yml"}},
		"absolute, inside":              {map[string]string{"vars": "TOP/home/project/real"}, []string{"vars/own.yml"}},
		"relative, out and back in":     {map[string]string{"vars": "../project/real"}, []string{"vars/own.yml"}},
		"a chain":                       {map[string]string{"a": "b", "b": "TOP/common"}, []string{"a/all.yml", "b/all.yml"}},
		"a folder, then its parent":     {map[string]string{"a": "TOP/common/deep", "b": "TOP/common"}, []string{"a/x.yml", "b/deep/x.yml"}},
		"to the project's parent":       {map[string]string{"real/role": "../.."}, []string{"real/role/tasks.yml", "real/role/project/real/own.yml"}},
		"into a folder that is skipped": {map[string]string{"collections": "venv/lib"}, []string{"collections/module.py"}},
		"from a linked folder back in": {
			map[string]string{"roles": "../../common", "../../common/back": "TOP/home/project"},
			[]string{"roles/back/real/own.yml", "roles/back/roles/all.yml"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			top, container := t.TempDir(), t.TempDir()
			project := top + "/home/project"
			for _, file := range []string{"common/all.yml", "common/deep/x.yml", "home/tasks.yml", "home/project/real/own.yml", "home/project/venv/lib/module.py"} {
				must(t, os.MkdirAll(filepath.Dir(top+"/"+file), 0o755), os.WriteFile(top+"/"+file, []byte(file), 0o644))
			}
			for link, target := range c.links {
				must(t, os.Symlink(strings.Replace(target, "TOP", top, 1), filepath.Join(project, link)))
			}
			want := map[string]string{}
			for _, path := range c.read {
				text, err := os.ReadFile(project + "/" + path)
				must(t, err)
				want[path] = string(text)
			}
			must(t, Unpack(Pack(Entry{From: project, To: "/p", Skip: func(path string) bool { return filepath.Base(path) == "venv" }}), container))
			// The container cannot see this machine's files.
			must(t, os.RemoveAll(top+"/common"), os.RemoveAll(top+"/home"))
			for path, text := range want {
				if got, err := os.ReadFile(container + "/p/" + path); string(got) != text {
					t.Errorf("%s reads %q, %v; want %q", path, got, err, text)
				}
			}
		})
	}
}

func TestLinksThatCannotBeFollowedAreKept(t *testing.T) {
	project, container := t.TempDir(), t.TempDir()
	links := map[string]string{"masked.service": "/dev/null", "for-the-node": "/opt/absent/here", "loop": "loop"}
	for link, target := range links {
		must(t, os.Symlink(target, project+"/"+link))
	}
	must(t, Unpack(Pack(Entry{From: project, To: "/p"}), container))
	for link, target := range links {
		if got, err := os.Readlink(container + "/p/" + link); got != target {
			t.Errorf("%s points to %q, %v; want %q", link, got, err, target)
		}
	}
}
