package redact

import (
	"regexp"
	"strings"
)

const (
	// A user name shorter than minToken is never taken for a token.
	minToken = 20
	// sessionInPath is the parameter that Java servers append to a path: /a;jsessionid=ID.
	sessionInPath = "jsessionid"
	pathValueEnds = ";/?#&\" \t<>"
	// maxNested bounds how far into a parameter's value, in running text, a nested secret is looked for.
	maxNested = 4096
)

var (
	// tokenAsUser matches a user that is a token if it stands alone and has a digit, as in https://TOKEN@github.com.
	tokenAsUser = regexp.MustCompile(`^[\w-]+$`)
	// vendorToken matches the start of GitHub's and GitLab's tokens.
	vendorToken = regexp.MustCompile(`^(gh[oprsu]_|github_pat_|gl(pat|dt|cbt|ptt|rt|oas)-)`)
)

// startsWithToken reports whether the user in a URL's "user" or "user:password" is a token, and not a name.
func startsWithToken(userinfo string) bool {
	user, password, hasColon := strings.Cut(userinfo, ":")
	if len(user) < minToken || expansion.MatchString(user) {
		return false
	}
	if password == "x-oauth-basic" || vendorToken.MatchString(user) ||
		!hasColon && tokenAsUser.MatchString(user) && strings.ContainsAny(user, "0123456789") {
		return true
	}
	// A name is made of short words with a number here and there. A token keeps changing between letters and digits.
	total := 0
	for word := range strings.FieldsFuncSeq(unescapeURL(user), func(r rune) bool { return !alphanumeric(r) }) {
		changes := 0
		for i := 1; i < len(word); i++ {
			if (word[i-1] <= '9') != (word[i] <= '9') {
				changes++
			}
		}
		total += changes
		if total >= 8 || len(word) >= 16 && changes >= 4 || len(word) >= minToken && changes > 0 && password == "" {
			return true
		}
	}
	return false
}

var (
	// escapedDelimiter matches a URL's punctuation, percent-encoded once or more. Unlike a decoder, it is not stopped by a stray %.
	escapedDelimiter = regexp.MustCompile(`(?i)%(25)*(2[36f]|3[abdf]|40)`)
	// nestedParameter matches the name of a parameter that has a value, and what stands before the name.
	nestedParameter = regexp.MustCompile(`(^|[?&;#])([\w.%-]+)=[^=&]`)
)

// nestsSecret reports whether a parameter's value is a percent-encoded URL or query that holds a credential.
func nestsSecret(value string) bool {
	if !strings.Contains(value, "%") {
		return false
	}
	plain := escapedDelimiter.ReplaceAllStringFunc(value, func(escaped string) string { return unescapeURL("%" + escaped[len(escaped)-2:]) })
	for _, match := range nestedParameter.FindAllStringSubmatch(plain, -1) {
		// A value that merely starts with "key=" is more often a filter than a query.
		if name := match[2]; isCertainInQuery(name) || match[1] != "" && isSecretInQuery(name) {
			return true
		}
	}
	scheme, _, _ := strings.Cut(plain, "://")
	token, password := inAuthority(plain, min(len(plain), len(scheme)+len("://")))
	return token.end > token.start || password.end > password.start
}
