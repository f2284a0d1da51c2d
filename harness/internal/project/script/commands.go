package script

import (
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/proxygate/proxygate/harness/evidence"
)

const (
	// unknown stands for a text that only running the script would tell, and arguments for those of a function.
	unknown   = "\uf8fe"
	arguments = "\uf8fd"

	maxValue   = 4096
	maxNesting = 4
)

var (
	proxyVariable = regexp.MustCompile(`(?i)^(https?|all|no)_proxy(=|$)`)
	urlHost       = regexp.MustCompile(`://(?:[^/\s]*@)?([A-Za-z0-9.-]+)(?:[:/\s]|$)`)
	assignment    = regexp.MustCompile(`^\w+=`)
	programName   = regexp.MustCompile(`^[\w.+-]+$`)
)

// A wrapper is a program that runs the command in its arguments.
type wrapper struct {
	// valued has the letters of its options that take a value. operands counts the arguments before the command.
	valued   string
	operands int
	// shell says that a shell reads the command, from the arguments or else from standard input.
	shell bool
}

var wrappers = map[string]wrapper{
	"sudo": {valued: "ugCDhpRT"}, "doas": {valued: "uC"}, "env": {valued: "uC"}, "nice": {valued: "n"}, "xargs": {valued: "InPdL"},
	"exec": {}, "nohup": {}, ".": {}, "source": {}, "timeout": {valued: "ks", operands: 1}, "sshpass": {valued: "pf"},
	"ssh": {valued: "BbcDEeFIiJLlmOopRSWw", operands: 1, shell: true}, "su": {valued: "s", operands: 1, shell: true},
	"sh": {valued: "o", shell: true}, "bash": {valued: "oO", shell: true}, "dash": {valued: "o", shell: true}, "eval": {shell: true},
}

// builtins neither start a program nor change a variable. They are listed only if they write a file.
var builtins = []string{"echo", "printf", "cd", "set", "[", "test", "true", "false", ":", "exit", "return", "shift", "command", "trap", "read"}

// outliner follows the plain assignments of a script, in the order in which they are written.
type outliner struct {
	values map[string]string
	// runners has the script's functions that run their arguments, as one that retries a command or sends it over ssh does.
	runners  map[string]bool
	commands []evidence.Command
}

// place is where a text stands: below some lines of the script, in a function, and in the arguments of other programs.
type place struct {
	above    int
	function string
	outer    []string
	nesting  int
	// namesProxy is set if the command around the text does.
	namesProxy bool
}

func commandsIn(text string) []evidence.Command {
	o := &outliner{values: map[string]string{}, runners: map[string]bool{}}
	// Whichever of its arguments a function runs, it is a runner.
	o.read(strings.NewReplacer("$@", "$1", "$*", "$1").Replace(text), place{})
	return o.commands
}

func (o *outliner) read(text string, at place) {
	if at.nesting++; at.nesting > maxNesting {
		return
	}
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			return
		}
		var function syntax.Node = &syntax.File{}
		inner := at
		syntax.Walk(statement, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.FuncDecl:
				if node.Name != nil {
					function, inner.function = node, node.Name.Value
				}
			case *syntax.Stmt:
				if node.Pos().After(function.End()) {
					inner.function = at.function
				}
				o.statement(node, text, inner)
			}
			return true
		})
	}
}

func (o *outliner) statement(s *syntax.Stmt, text string, at place) {
	c := evidence.Command{Programs: slices.Clone(at.outer)}
	c.Line = at.above + int(s.Pos().Line())
	written := text[min(int(s.Pos().Offset()), len(text)):min(int(s.End().Offset()), len(text))]
	var input string
	inputAt := at
	for _, redirect := range s.Redirs {
		switch {
		case redirect.Hdoc != nil:
			input, inputAt.above = o.expand(redirect.Hdoc, expand.Document), at.above+int(redirect.Hdoc.Pos().Line())-1
			written += input
		case redirect.Op == syntax.RdrIn:
			input, inputAt.above = o.expand(redirect.Word, expand.Literal), c.Line-1
		case slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll}, redirect.Op):
			addPaths(&c, o.expand(redirect.Word, expand.Literal))
		}
	}
	c.NamesProxy = at.namesProxy || strings.Contains(strings.ToLower(written), "proxy")

	var words []string
	switch command := s.Cmd.(type) {
	case *syntax.DeclClause:
		c.ChangesProxy, c.Name = o.assign(command.Args), command.Variant.Value
	case *syntax.CallExpr:
		words = o.words(command.Args)
		if len(words) == 0 {
			c.ChangesProxy = o.assign(command.Assigns)
		} else if words[0] == "unset" {
			c.ChangesProxy, c.Name, words = slices.ContainsFunc(words, proxyVariable.MatchString), "unset", nil
		}
	}
	words, byShell := o.unwrap(&c, words)
	switch {
	case len(words) > 0 && words[0] == arguments:
		o.runners[at.function] = true
	case byShell && len(words) > 0:
		inner := at
		inner.above, inner.outer, inner.namesProxy = c.Line-1, c.Programs, c.NamesProxy
		o.read(strings.Join(words, " "), inner)
	case len(words) > 0:
		describe(&c, words)
	}
	// A shell that is given no command, or only another shell, reads its standard input.
	if byShell && (len(words) == 0 || slices.ContainsFunc(strings.Fields(strings.Join(words, " ")), func(word string) bool { return wrappers[word].shell })) {
		inputAt.outer = c.Programs
		o.read(input, inputAt)
	}
	runsProgram := !byShell && len(words) > 0 && len(c.Programs) > len(at.outer) && !slices.Contains(builtins, words[0])
	if runsProgram || len(c.Paths) > 0 || c.ChangesProxy {
		if len(c.Programs) > 0 && !c.ChangesProxy {
			c.Name = c.Programs[len(c.Programs)-1]
		}
		o.commands = append(o.commands, c)
	}
}

// unwrap adds the wrappers at the start of a command to its programs, and returns the rest.
func (o *outliner) unwrap(c *evidence.Command, words []string) (rest []string, byShell bool) {
	for len(words) > 0 && !byShell {
		name := path.Base(words[0])
		w, wraps := wrappers[name]
		switch {
		// A variable before the program usually holds sudo, or nothing.
		case words[0] == unknown || words[0] == "":
		case o.runners[name]:
			w.shell = true
		case wraps:
			c.Programs = append(c.Programs, name)
		default:
			return words, false
		}
		words, byShell = w.command(words[1:]), w.shell
	}
	return words, byShell
}

// command leaves out a wrapper's own arguments.
func (w wrapper) command(args []string) []string {
	for ; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case arg == "-c":
			return args[1:]
		case strings.HasPrefix(arg, "-"):
			if len(args) > 1 && !strings.HasPrefix(arg, "--") && strings.IndexAny(arg, w.valued) == len(arg)-1 {
				args = args[1:]
			}
		case w.operands > 0:
			w.operands--
		case w.shell || !assignment.MatchString(arg):
			return args
		}
	}
	return nil
}

// describe adds what the words of a command tell of its program, its hosts, its files and its services.
func describe(c *evidence.Command, words []string) {
	program := path.Base(words[0])
	if !programName.MatchString(program) {
		return
	}
	c.Programs = append(c.Programs, program)
	for _, match := range urlHost.FindAllStringSubmatch(strings.Join(words, " "), -1) {
		c.Hosts = append(c.Hosts, match[1])
	}
	operands := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return strings.HasPrefix(word, "-") })
	if len(operands) == 0 {
		return
	}
	last := operands[len(operands)-1]
	switch {
	case program == "tee":
		addPaths(c, operands...)
	case program == "sed" && slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "-i") }):
		addPaths(c, last)
	case slices.Contains([]string{"cp", "mv", "install", "scp", "rsync"}, program):
		// The target may be on another host, and may be a folder.
		last = last[strings.Index(last, ":")+1:]
		addPaths(c, last)
		for _, file := range operands[:len(operands)-1] {
			addPaths(c, path.Join(last, path.Base(file)))
		}
	case program == "systemctl" && (operands[0] == "start" || operands[0] == "restart" || operands[0] == "enable" && slices.Contains(words, "--now")):
		for _, unit := range operands[1:] {
			c.Units = append(c.Units, strings.TrimSuffix(globOf(unit), ".service")+".service")
		}
	}
}

func addPaths(c *evidence.Command, files ...string) {
	for _, file := range files {
		if file = globOf(file); strings.Contains(file, "/") && !strings.HasPrefix(file, "/dev/") {
			c.Paths = append(c.Paths, file)
		}
	}
}

var globOf = strings.NewReplacer(unknown, "*", arguments, "*").Replace

// assign reports whether one of the variables is a proxy variable.
func (o *outliner) assign(assigns []*syntax.Assign) (proxy bool) {
	for _, a := range assigns {
		if a.Name == nil {
			continue
		}
		if proxy = proxy || proxyVariable.MatchString(a.Name.Value); a.Value != nil {
			o.values[a.Name.Value] = o.expand(a.Value, expand.Literal)
		}
	}
	return proxy
}

// words expands a command. As in a shell, a variable outside quotes may give several words.
func (o *outliner) words(args []*syntax.Word) (words []string) {
	for _, arg := range args {
		word := o.expand(arg, expand.Literal)
		if _, bare := arg.Parts[0].(*syntax.ParamExp); bare && len(arg.Parts) == 1 {
			words = append(words, strings.Fields(word)...)
		} else {
			words = append(words, word)
		}
	}
	return words
}

func (o *outliner) expand(word *syntax.Word, how func(*expand.Config, *syntax.Word) (string, error)) string {
	text, err := how(&expand.Config{
		Env:       expand.FuncEnviron(o.value),
		CmdSubst:  func(w io.Writer, _ *syntax.CmdSubst) error { _, err := io.WriteString(w, unknown); return err },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
	}, word)
	if err != nil || len(text) > maxValue && !strings.Contains(text, "\n") || len(text) > maxScriptSize {
		return unknown
	}
	return text
}

func (o *outliner) value(name string) string {
	if value, known := o.values[name]; known {
		return value
	}
	switch name {
	case "IFS":
		return ""
	case "1", "2":
		return arguments
	}
	return unknown
}
