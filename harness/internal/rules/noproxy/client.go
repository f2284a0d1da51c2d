// Package noproxy knows what real HTTP clients make of the proxy variables: which of them a client reads,
// how it parses the proxy's URL, and which hosts its no_proxy exempts. It also says what is wrong with a value.
//
// The models keep their clients' bugs. The differential package holds them against the real programs.
package noproxy

import (
	"iter"
	"net/url"
	"slices"
	"strings"
)

// Client names a model.
type Client string

// The clients. A name with no version is Debian 12's; it stands for Debian 13's too unless that has a name of its own.
const (
	Go          Client = "go"
	Curl        Client = "curl"
	Curl8       Client = "curl-8.14"
	Wget        Client = "wget"
	Urllib      Client = "urllib"
	Requests    Client = "requests"
	Requests232 Client = "requests-2.32"
	Apt         Client = "apt"
	Git         Client = "git"
	Git8        Client = "git-2.47"
	Librepo     Client = "librepo"
	Librepo8    Client = "librepo-1.20"
	Java        Client = "java"
)

// Clients lists the clients that read proxy variables and have a model.
func Clients() []Client {
	return []Client{Go, Curl, Curl8, Wget, Urllib, Requests, Requests232, Apt, Git, Git8, Librepo, Librepo8}
}

// Known reports whether c has a model.
func (c Client) Known() bool { return models[c] != nil }

// A model is one client's reading of the environment.
type model struct {
	// variable picks the variable for "http", "https" or "no". It names an empty one that ends the search.
	variable func(env map[string]string, meaning string) (name, value string)
	// entries splits a no_proxy value.
	entries func(value string) iter.Seq[string]
	// matches reports whether one entry exempts the target.
	matches func(entry string, t target) bool
	// parse reads a proxy's URL, for a request with the given scheme.
	parse func(value, scheme string) (*url.URL, error)
	// star is set if the whole value * exempts everything.
	star bool
	// globs is set if entries are patterns, so that 10.* stands for a range.
	globs bool
	// exempt, if set, reports whether the target needs no entry.
	exempt func(t target) bool
	// amend, if set, corrects a decision for what the fields above cannot say.
	amend func(m *model, env map[string]string, t target, d Decision) Decision
}

var models = map[Client]*model{
	Go:          {variable: goVariable, entries: commaEntries, matches: goMatches, parse: goProxy, exempt: goExempt, amend: goAmend},
	Curl:        {variable: curlVariable, entries: curl7Entries, matches: curlMatches, parse: curlProxy, star: true},
	Curl8:       {variable: curlVariable, entries: curl8Entries, matches: curlMatches, parse: curlProxy, star: true},
	Wget:        {variable: wgetVariable, entries: wgetEntries, matches: wgetMatches, parse: wgetProxy},
	Urllib:      {variable: urllibVariable, entries: commaEntries, matches: urllibMatches, parse: urllibProxy, star: true, amend: urllibAmend},
	Requests:    {variable: requestsVariable, entries: commaEntries, matches: requestsMatches, parse: requestsProxy, star: true, amend: requestsAmend},
	Requests232: {variable: requestsVariable, entries: commaEntries, matches: requestsMatches, parse: requests232Proxy, star: true, amend: requestsAmend},
	Apt:         {variable: aptVariable, entries: commaEntries, matches: aptMatches, parse: aptProxy, amend: aptAmend},
	Git:         {variable: gitVariable, entries: curl7Entries, matches: curlMatches, parse: git239Proxy, star: true, amend: gitAmend},
	Git8:        {variable: gitVariable, entries: curl8Entries, matches: curlMatches, parse: git247Proxy, star: true, amend: gitAmend},
	Librepo:     {variable: curlVariable, entries: curl7Entries, matches: curlMatches, parse: curlProxy, star: true},
	Java:        {variable: goVariable, entries: javaEntries, matches: javaMatches, parse: goProxy, globs: true},
	Librepo8:    {variable: curlVariable, entries: curl8Entries, matches: curlMatches, parse: curlProxy, star: true},
}

// bypass finds the first entry of a no_proxy value that exempts the target.
func (m *model) bypass(value string, t target) (entry string, ok bool) {
	if value == "" {
		return "", false
	}
	if m.star && value == "*" {
		return value, true
	}
	for entry := range m.entries(value) {
		if m.matches(entry, t) {
			return strings.TrimSpace(entry), true
		}
	}
	return "", false
}

// Variable returns the variable that c obeys for a meaning: "http", "https" or "no".
// The name is empty if there is none. The value is empty if an empty variable hides the others.
// For a client with no model, it is the first one that is not empty, lower case before upper.
func Variable(c Client, env map[string]string, meaning string) (name, value string) {
	if !slices.Contains([]string{"http", "https", "no"}, meaning) {
		return "", ""
	}
	if m := models[c]; m != nil {
		return m.variable(env, meaning)
	}
	return firstFilled(env, lower(meaning), upper(meaning))
}

func lower(meaning string) string { return meaning + "_proxy" }
func upper(meaning string) string { return strings.ToUpper(lower(meaning)) }

// firstFilled is the search of a client to which an empty variable is no variable.
func firstFilled(env map[string]string, names ...string) (name, value string) {
	for _, name := range names {
		if env[name] != "" {
			return name, env[name]
		}
	}
	return "", ""
}

// firstSet is the search of a client that stops at an empty variable.
func firstSet(env map[string]string, names ...string) (name, value string) {
	for _, name := range names {
		if value, ok := env[name]; ok {
			return name, value
		}
	}
	return "", ""
}

func commaEntries(value string) iter.Seq[string] { return strings.SplitSeq(value, ",") }
