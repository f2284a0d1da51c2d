package starter

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/proxygate/proxygate/harness/scenario"
)

// script is what a shell script's text says about how to call it.
type script struct {
	// inputs has the variables that it reads, other than those that it always gives a value of its own.
	inputs map[string]bool
	// usesSSH says that it logs in to other machines, and takesArguments that it reads arguments outside a function.
	usesSSH, takesArguments bool
}

var hostsName = regexp.MustCompile(`(^|_)(HOST|NODE|SERVER|TARGET|MACHINE)S?$`)

func (d *Draft) readScript(file string) error {
	start, err := firstBytes(file)
	if err != nil {
		return err
	}
	content := readText(file)
	found, remote := analyse(content), "/root/"+unsafeInName.ReplaceAllString(filepath.Base(file), "-")
	d.Script, d.OnController = d.local(file), found.usesSSH
	d.Copies = []scenario.Copy{{From: d.Script, To: remote}}
	beside, _ := os.ReadDir(filepath.Dir(file)) // without the files beside it, the script may still work
	for _, entry := range beside {
		name := entry.Name()
		if name != filepath.Base(file) && name[0] != '.' && regexp.MustCompile(`(?m)^[^#\n]*(?:[})."'A-Z]/|[\s"'])`+regexp.QuoteMeta(name)+`(?:[\s"'/;)]|$)`).MatchString(content) {
			d.Copies = append(d.Copies, scenario.Copy{From: d.local(filepath.Join(filepath.Dir(file), name)), To: "/root/" + name})
		}
	}

	d.Commands = d.exports()
	hosts := ""
	if found.usesSSH && found.takesArguments {
		hosts = " $LAB_NODES"
	}
	for _, name := range slices.Sorted(maps.Keys(found.inputs)) {
		switch {
		case slices.Contains([]string{"http_proxy", "https_proxy", "no_proxy"}, name):
		case proxyURLName.MatchString(name):
			d.Commands = append(d.Commands, "export "+name+`="$LAB_PROXY_URL"`)
		case noProxyName.MatchString(name):
			d.Commands = append(d.Commands, "export "+name+`="$no_proxy"`)
		case found.usesSSH && hosts == "" && hostsName.MatchString(name):
			d.Commands = append(d.Commands, "export "+name+`="$LAB_NODES"`)
		}
	}
	if len(d.Copies) > 1 {
		d.Commands = append(d.Commands, "cd /root")
	}
	if bytes.HasPrefix(start, []byte("#!")) || bytes.HasPrefix(start, []byte("\x7fELF")) {
		d.Commands = append(d.Commands, "chmod +x "+remote, remote+hosts)
	} else {
		d.Commands = append(d.Commands, "bash "+remote+hosts)
	}
	return nil
}

// exports gives a script the proxy as a user's shell would.
func (d *Draft) exports() []string {
	noProxy := "localhost,127.0.0.1,$LAB_NODE,$LAB_ADDRESS"
	if d.OnController {
		noProxy = strings.Join(d.noProxy(), ",")
	}
	return []string{`export http_proxy="$LAB_PROXY_URL" https_proxy="$LAB_PROXY_URL"`, `export no_proxy="` + noProxy + `"`}
}

// analyse finds nothing in a file that is not a shell script.
func analyse(content string) script {
	found := script{inputs: map[string]bool{}}
	file, err := syntax.NewParser().Parse(strings.NewReader(content), "")
	if err != nil {
		return found
	}
	var own []string
	var function syntax.Node = &syntax.File{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			function = node
		case *syntax.CallExpr:
			found.usesSSH = found.usesSSH || len(node.Args) > 1 && slices.Contains([]string{"ssh", "scp"}, node.Args[0].Lit())
		case *syntax.WordIter:
			own = append(own, node.Name.Value)
			found.takesArguments = found.takesArguments || !node.InPos.IsValid() && node.Pos().After(function.End())
		case *syntax.Assign:
			if node.Name == nil {
				break
			}
			// NAME=${NAME:-default} still takes its value from outside.
			if strings.Count(content[node.Pos().Offset():node.End().Offset()], node.Name.Value) == 1 {
				own = append(own, node.Name.Value)
			}
			found.usesSSH = found.usesSSH || node.Value != nil && sshCommand.MatchString(content[node.Value.Pos().Offset():node.End().Offset()])
		case *syntax.ParamExp:
			if node.Param != nil {
				found.inputs[node.Param.Value] = true
				found.takesArguments = found.takesArguments || slices.Contains([]string{"1", "@", "*"}, node.Param.Value) && node.Pos().After(function.End())
			}
		}
		return true
	})
	maps.DeleteFunc(found.inputs, func(name string, _ bool) bool { return slices.Contains(own, name) })
	return found
}

// sshCommand matches a value that keeps the command, with its options, in a variable.
var sshCommand = regexp.MustCompile(`^["']ssh\s`)

// firstBytes reads enough of a file to tell a program or a script with an interpreter line from plain commands.
func firstBytes(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 4))
}
