package project

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

const (
	// contextLines are shown on each side of a source's line.
	contextLines = 3
	// noLogReach is how far from a source a no_log keyword is taken to be about it.
	noLogReach = 20
)

var (
	// keyed splits a line of YAML into its indentation, its key and its value.
	keyed = regexp.MustCompile(`^([\s-]*)["']?([\w.-]+)["']?:(\s.*)?$`)
	noLog = regexp.MustCompile(`\bno_log:\s*["']?(?i:true|yes|on|\{\{)`)
	// encoded matches a line that is one long run of Base64 or hexadecimal digits, as in a key or in Ansible's vault.
	encoded = regexp.MustCompile(`^\s*[A-Za-z0-9+/=]{40,}\s*$`)
)

// ExcerptOf reads the lines around a source from the folder that holds it. It masks what a redactor cannot recognise
// one line at a time: the lines below a secret's name, and the values near a task that hides its own with no_log.
func ExcerptOf(dir string, source evidence.Source) (evidence.Excerpt, bool) {
	data, err := os.ReadFile(filepath.Join(dir, filepath.FromSlash(source.File)))
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if err != nil || source.Line < 1 || source.Line > len(lines) {
		return evidence.Excerpt{}, false
	}
	around := func(reach int) (first, end int) {
		return max(source.Line-1-reach, 0), min(source.Line+reach, len(lines))
	}
	first, end := around(noLogReach)
	hidden := slices.ContainsFunc(lines[first:end], noLog.MatchString)
	first, end = around(contextLines)
	maskValues(lines[:end], hidden)
	return evidence.Excerpt{Source: source, First: first + 1, Lines: lines[first:end]}, true
}

// maskValues masks the values that are secret, or with all set, every value but a task's name.
func maskValues(lines []string, all bool) {
	// secretDepth is the indentation of the secret key whose value the current line belongs to, or -1.
	secretDepth := -1
	for i, line := range lines {
		content := strings.TrimLeft(line, " \t-")
		depth := len(line) - len(content)
		if content == "" {
			continue
		}
		if depth <= secretDepth {
			secretDepth = -1
		}
		parts := keyed.FindStringSubmatch(line)
		switch {
		case secretDepth >= 0 || encoded.MatchString(line) || all && parts == nil:
			lines[i] = line[:depth] + redact.Mask
		case parts == nil:
		case redact.IsSecretName(parts[2]):
			secretDepth = depth
		case all && parts[2] != "name" && strings.TrimSpace(parts[3]) != "":
			lines[i] = strings.TrimSuffix(line, parts[3]) + " " + redact.Mask
		}
	}
}
