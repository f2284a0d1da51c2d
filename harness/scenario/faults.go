package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

const (
	maxFaults     = 100
	maxQuotedText = 120
)

type position struct{ line, column int }

func positionOf(n *yaml.Node) position { return position{n.Line, n.Column} }

type fault struct {
	position
	// path is a key's address, such as steps[1].node.
	path   string
	format string
	args   []any
}

// written is text from the scenario that a message quotes. It is masked only
// when the message is printed, since the password may come later in the file.
type written string

// checker collects a scenario's faults. Its zero value checks Go values, which have no positions.
type checker struct {
	file   string
	places map[string]position
	// unread has the paths that failed to decode, so that their zero values are not reported a second time.
	unread   map[string]bool
	password string
	redactor *redact.Redactor
	faults   []fault
	dropped  int
}

// fault reports the value at path or, if it is missing, the nearest that holds it.
func (c *checker) fault(path, format string, args ...any) {
	var at position
	for p := path; ; p = parent(p) {
		if c.unread[p] {
			return
		}
		if at == (position{}) {
			at = c.places[p]
		}
		if p == "" {
			break
		}
	}
	c.faultAt(at, path, format, args...)
}

func (c *checker) faultAt(at position, path, format string, args ...any) {
	if len(c.faults) == maxFaults {
		c.dropped++
		return
	}
	c.faults = append(c.faults, fault{at, path, format, args})
}

// given reports whether the file spells out a value at path.
func (c *checker) given(path string) bool {
	_, ok := c.places[path]
	return ok
}

func (c *checker) err() error {
	slices.SortStableFunc(c.faults, func(a, b fault) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.column, b.column))
	})
	var errs []error
	for _, f := range c.faults {
		errs = append(errs, errors.New(c.describe(f)))
	}
	if c.dropped > 0 {
		errs = append(errs, fmt.Errorf("and %d more faults", c.dropped))
	}
	return errors.Join(errs...)
}

func (c *checker) describe(f fault) string {
	where := c.file
	for _, n := range []int{f.line, f.column} {
		if n > 0 {
			where += ":" + strconv.Itoa(n)
		}
	}
	args := slices.Clone(f.args)
	for i, arg := range args {
		if text, ok := arg.(written); ok {
			args[i] = shorten(c.redactor.String(string(text)))
		}
	}
	parts := []string{strings.TrimPrefix(where, ":"), c.maskKeys(f.path), fmt.Sprintf(f.format, args...)}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

func (c *checker) hide(auth *Auth) {
	if auth != nil {
		c.password, c.redactor = auth.Password, redact.New(auth.User, auth.Password)
	}
}

// maskKeys masks the password where a user made it a key, not where it happens to be part of one.
func (c *checker) maskKeys(path string) string {
	if c.password == "" || strings.HasPrefix(path, authPath) {
		return path
	}
	if holder, ok := strings.CutSuffix(path, child("-", c.password)[1:]); ok {
		return holder + "." + redact.Mask
	}
	return path
}

func shorten(text string) string {
	if len(text) <= maxQuotedText {
		return text
	}
	return strings.ToValidUTF8(text[:maxQuotedText], "") + "..."
}

var plainKey = regexp.MustCompile(`^[\w-]{1,80}$`)

func child(path, key string) string {
	if !plainKey.MatchString(key) {
		key = strconv.Quote(shorten(key))
	}
	if path == "" {
		return key
	}
	return path + "." + key
}

func item(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

func parent(path string) string { return path[:max(0, strings.LastIndexAny(path, ".["))] }
