package shell

import (
	"io/fs"
	"os/exec"
	"strings"
	"testing"
)

// oneFile is a file system in which every script is the same.
type oneFile struct {
	text   string
	faults []error
}

func (f *oneFile) Text(string) (string, bool)           { return f.text, true }
func (f *oneFile) Mode(name string) (fs.FileMode, bool) { return fs.ModeDir, name == "/" }
func (f *oneFile) Glob(string) []string                 { return nil }
func (f *oneFile) Fault(_ string, err error)            { f.faults = append(f.faults, err) }

// exported returns what the script's children get as v.
func exported(script string) (value string, isComputed bool, faults []error) {
	files := &oneFile{text: script}
	s := New(files, map[string]string{"HOME": "/home/ann"})
	s.SourceOnce("/script")
	for _, assignment := range s.Assignments {
		if assignment.Name == "v" && s.Exported("v") {
			value, isComputed = assignment.Value, assignment.RunTime
		}
	}
	return value, isComputed, files.faults
}

var scripts = []string{
	`export v=a`, `v=a`, `v=a; export v`, `export v; v=a`, `set -a; v=a`, `set -a; set +a; v=a`, `declare -x v=a`, `export v=a; export -n v`,
	`export v="a b" # c`, `export v='$a'"\$\x"\ b$'\t'`, "export v=a,\\\nb", "export v=\"a,\\\nb\"", "export v=a\r\n", "\ufeffexport v=a",
	`export v=a, b`, `v=a true; export v`, `export v=a; v+=,b`, `export v=a; unset v`, `export v=~/a`, `export {u,v}=a`, `export "v=a"`,
	`a=1; export v=${a}${b:-2}${a:+3}${b:+4}${c-5}`, `export v=a; (v=b); v=c | :`,
	`f() { export v=a; }`, `f() { export v=a; return; v=b; }; f; v+=c`, `[ -d / ] && export v=a || export v=b`, `[ -f / ] && export v=a || export v=b`,
	`if [ -z "$x" ]; then export v=a; else export v=b; fi`, `if [[ $HOME != /home/ann || -n $x ]]; then export v=a; elif ! false; then export v=b; else export v=c; fi`,
	`for i in a b; do export v=$v$i; done`, `export v=a; [ -z "$PS1" ] && return; v=b`,
}

func TestAgreesWithBash(t *testing.T) {
	for _, script := range scripts {
		cmd := exec.Command("bash", "--norc", "-c", `. /dev/stdin; "$BASH" --norc -c 'printf %s "$v"'`)
		cmd.Env, cmd.Stdin = []string{"HOME=/home/ann"}, strings.NewReader(script)
		want, err := cmd.Output()
		if err != nil {
			t.Fatalf("%q: %v", script, err)
		}
		if got, _, faults := exported(script); got != string(want) || faults != nil {
			t.Errorf("%q: got %q, %v; bash gets %q", script, got, faults, want)
		}
	}
}

func TestWhatItCannotKnow(t *testing.T) {
	for script, want := range map[string]string{
		`if grep -q a /b; then export v=a; fi`:                     "a",
		`export v=a; case $- in *i*) ;; *) return;; esac; v=b`:     "b",
		`export v=a; if [ "$(id -u)" = 0 ]; then unset v; fi; : v`: "a",
	} {
		if got, _, _ := exported(script); got != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
	if _, isComputed, _ := exported("a=`hostname`; export v=x,$a"); !isComputed {
		t.Error("a command's output passed for known")
	}
}

func TestItEnds(t *testing.T) {
	for _, script := range []string{
		". /script; . /script; . /script", "f() { f; f; f; }; f", "v=aaaa; f() { v=$v$v; f; f; f; }; f", strings.Repeat("$(", 1<<20),
	} {
		if _, _, faults := exported(script); len(faults) == 0 {
			t.Errorf("%.40q: no fault was reported", script)
		}
	}
}

func FuzzRun(f *testing.F) {
	for _, script := range scripts {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		if value, _, _ := exported(script); len(value) > maxValue {
			t.Errorf("a value of %d bytes", len(value))
		}
	})
}
