// Package shell works out what a shell script does to variables without running it.
// It follows assignments, export, unset, source, loops over files and simple
// tests. Where it cannot decide a condition, it takes every branch's assignments.
package shell

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"

	sh "mvdan.cc/sh/v3/syntax"

	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

const (
	maxStatements = 100_000
	maxSourcing   = 16
	maxValue      = 1 << 20
	maxExpanded   = 32 << 20
	// maxOpenings bounds the parser's recursion.
	maxOpenings = 50_000

	// computed marks a text that only running the script would tell.
	computed = "\uf8fe"
	// unknownText is shown for the result of a command or of an expansion that is not followed.
	unknownText = "$(...)" + computed
	// carriageReturn stands in for \r, which the parser drops and a shell keeps.
	carriageReturn = "\uf8ff"
)

// Files is the file system that scripts see.
type Files interface {
	Text(name string) (string, bool)
	Mode(name string) (fs.FileMode, bool)
	Glob(pattern string) []string
	// Fault is told of a script that cannot be followed to its end.
	Fault(name string, err error)
}

// Assignment is a variable that a script sets or unsets.
type Assignment struct {
	syntax.Entry
	File string
}

// Shell is the state that scripts share.
type Shell struct {
	// Assignments are in the order made.
	Assignments []Assignment
	// Touched names every variable that may have changed, if only for one command, as in "NAME=value exec program".
	Touched []string
	// UnknownCaller says that the script may be given variables that this shell lacks. A value that uses one is then known only at run time.
	UnknownCaller bool

	files                Files
	values               map[string]string
	exported             map[string]bool
	functions            map[string]function
	sourced              map[string]bool
	exportAll            bool
	statements, expanded int

	file      string
	depth     int
	doubtful  bool // the branch may not really be taken
	returned  bool
	assigning bool
}

type function struct {
	file string
	body *sh.Stmt
}

// New returns a shell whose environment is environ.
func New(files Files, environ map[string]string) *Shell {
	s := &Shell{files: files, values: map[string]string{}, exported: map[string]bool{}, functions: map[string]function{}, sourced: map[string]bool{}}
	for name, value := range environ {
		s.values[name], s.exported[name] = value, true
	}
	return s
}

// Exported reports whether the shell's children get a variable.
func (s *Shell) Exported(name string) bool { return s.exported[name] }

// SourceOnce reads a script, unless it has been read already.
func (s *Shell) SourceOnce(name string) {
	if !s.sourced[name] {
		s.source(name)
	}
}

func (s *Shell) source(name string) {
	if s.depth < maxSourcing && !s.spent() {
		if text, ok := s.files.Text(name); ok {
			s.sourced[name] = true
			s.Run(name, text)
		}
	}
}

// Run reads a script's text. As in a shell, what stands before a syntax error takes effect.
func (s *Shell) Run(name, text string) {
	openings := 0
	for _, opening := range []string{"(", "{", "`", "!", "if", "do", "case", "while", "until", "time", "&&", "|"} {
		openings += strings.Count(text, opening)
	}
	if openings > maxOpenings {
		s.files.Fault(name, errors.New("the script is too large to follow"))
		return
	}
	s.expanded += len(text)
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\r", carriageReturn)
	s.within(name, func() {
		var statements []*sh.Stmt
		var fault error
		for statement, err := range sh.NewParser().StmtsSeq(strings.NewReader(text)) {
			if fault = cmp.Or(fault, err); fault == nil {
				statements = append(statements, statement)
			}
		}
		s.list(statements)
		if bad, ok := errors.AsType[sh.ParseError](fault); ok {
			fault = syntax.LibraryError(int(bad.Pos.Line()), "shell syntax", strings.ReplaceAll(bad.Text, carriageReturn, `\r`))
		}
		if fault != nil && !s.returned {
			s.files.Fault(name, fault)
		} else if s.spent() {
			s.files.Fault(name, errors.New("the script does too much to follow"))
		}
	})
}

func (s *Shell) spent() bool { return s.statements > maxStatements || s.expanded > maxExpanded }

// within runs a script or a function, which is as far as "return" reaches.
func (s *Shell) within(file string, run func()) {
	outer := s.file
	s.file, s.depth = file, s.depth+1
	run()
	s.file, s.depth, s.returned = outer, s.depth-1, false
}

// status is a command's success, as far as it is known.
type status int

const (
	unknown status = iota
	success
	failure
)

func statusOf(ok bool) status {
	if ok {
		return success
	}
	return failure
}

func (s status) not() status { return [...]status{unknown, failure, success}[s] }

func (s *Shell) list(statements []*sh.Stmt) status {
	last := success
	for _, statement := range statements {
		last = s.statement(statement)
	}
	return last
}

func (s *Shell) statement(statement *sh.Stmt) status {
	if s.statements++; s.returned || s.spent() || statement.Background {
		return unknown
	}
	result := s.command(statement.Cmd)
	if statement.Negated {
		return result.not()
	}
	return result
}

// when runs a branch unless its condition is known to fail.
func (s *Shell) when(condition status, branch func()) {
	if condition != failure {
		outer := s.doubtful
		s.doubtful = outer || condition == unknown
		branch()
		s.doubtful = outer
	}
}

func (s *Shell) command(command sh.Command) status {
	switch command := command.(type) {
	case *sh.CallExpr:
		return s.call(command)
	case *sh.DeclClause:
		s.declare(command)
		return success
	case *sh.Block:
		return s.list(command.Stmts)
	case *sh.TestClause:
		return s.testClause(command.X)
	case *sh.BinaryCmd:
		return s.andOr(command)
	case *sh.FuncDecl:
		if command.Name != nil {
			s.functions[command.Name.Value] = function{s.file, command.Body}
		}
	case *sh.IfClause:
		condition := s.list(command.Cond)
		s.when(condition, func() { s.list(command.Then) })
		if command.Else != nil {
			s.when(condition.not(), func() { s.command(command.Else) })
		}
	case *sh.CaseClause:
		for _, item := range command.Items {
			s.when(unknown, func() { s.list(item.Stmts) })
		}
	case *sh.ForClause:
		if loop, ok := command.Loop.(*sh.WordIter); ok {
			for _, item := range s.fields(loop.Items) {
				s.values[loop.Name.Value] = item
				s.list(command.Do)
			}
		}
	}
	return unknown
}

func (s *Shell) andOr(command *sh.BinaryCmd) status {
	if command.Op != sh.AndStmt && command.Op != sh.OrStmt {
		return unknown // the parts of a pipeline are subshells
	}
	left, right := s.statement(command.X), unknown
	goesOn := left
	if command.Op == sh.OrStmt {
		goesOn = left.not()
	}
	s.when(goesOn, func() { right = s.statement(command.Y) })
	return combine(left, right, command.Op == sh.AndStmt)
}

func combine(left, right status, and bool) status {
	if decisive := statusOf(!and); left == decisive || right == decisive {
		return decisive
	}
	if left == right {
		return left
	}
	return unknown
}

func (s *Shell) call(call *sh.CallExpr) status {
	if len(call.Args) == 0 {
		for _, assign := range call.Assigns {
			s.assign(assign)
		}
		return success
	}
	for _, assign := range call.Assigns {
		if assign.Name != nil {
			s.Touched = append(s.Touched, assign.Name.Value)
		}
	}
	name := call.Args[0].Lit()
	switch name {
	case "true", ":", "false":
		return statusOf(name != "false")
	case "[", "test":
		return s.test(s.words(call.Args[1:]))
	case ".", "source":
		if args := s.words(call.Args[1:]); len(args) > 0 && !strings.Contains(args[0], computed) {
			s.source(args[0])
		}
	case "exec", "env":
		for _, arg := range s.words(call.Args[1:]) {
			variable, _, _ := strings.Cut(arg, "=")
			s.Touched = append(s.Touched, variable)
		}
	case "return", "exit":
		s.returned = !s.doubtful
	case "set":
		if args := strings.Join(s.words(call.Args[1:]), " "); args != "" {
			if flags, _, _ := strings.Cut(args, " "); strings.Contains(flags, "a") || strings.Contains(args, "allexport") {
				s.exportAll = args[0] == '-'
			}
		}
	case "unset":
		for _, variable := range s.words(call.Args[1:]) {
			if s.Touched = append(s.Touched, variable); !s.doubtful {
				delete(s.values, variable)
				delete(s.exported, variable)
				s.Assignments = append(s.Assignments, Assignment{Entry: syntax.Entry{Name: variable, Unset: true}, File: s.file})
			}
		}
	}
	if f, ok := s.functions[name]; ok && s.depth < maxSourcing {
		s.within(f.file, func() { s.statement(f.body) })
	}
	return unknown
}

func (s *Shell) declare(clause *sh.DeclClause) {
	if clause.Variant.Value == "local" {
		return
	}
	exports, unexports := clause.Variant.Value == "export", false
	for i, arg := range clause.Args {
		if arg.Name == nil {
			for _, word := range s.fields([]*sh.Word{arg.Value}) {
				if strings.HasPrefix(word, "-") {
					exports, unexports = exports || strings.Contains(word, "x"), unexports || word == "-n"
				} else if name, value, ok := strings.Cut(word, "="); ok {
					s.set(name, value, arg)
					s.exported[name] = s.exported[name] || exports
				}
			}
			continue
		}
		if !arg.Naked {
			s.assign(arg)
		}
		s.exported[arg.Name.Value] = (s.exported[arg.Name.Value] || exports) && !unexports
		if i+1 < len(clause.Args) {
			s.rejectAfterSpace(arg, clause.Args[i+1])
		}
	}
}

func (s *Shell) assign(assign *sh.Assign) {
	if assign.Name == nil || assign.Index != nil || assign.Array != nil {
		return
	}
	s.assigning = true
	value := s.word(assign.Value)
	s.assigning = false
	if assign.Append {
		value = s.bounded(s.values[assign.Name.Value] + value)
	}
	s.set(assign.Name.Value, value, assign)
}

func (s *Shell) set(name, value string, at sh.Node) {
	s.values[name], s.Touched = value, append(s.Touched, name)
	s.exported[name] = s.exported[name] || s.exportAll
	entry := syntax.Entry{Name: name, Value: withoutMarks.Replace(value), Line: int(at.Pos().Line()), RunTime: strings.Contains(value, computed)}
	s.Assignments = append(s.Assignments, Assignment{entry, s.file})
}

var withoutMarks = strings.NewReplacer(carriageReturn, "\r", computed, "")
