package noproxy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The routes. Failed means that the client gives up before it reaches either the proxy or the host.
const (
	Proxied = "proxy"
	Direct  = "direct"
	Failed  = "error"
)

// Decision is how a client routes one URL. It never holds a password.
type Decision struct {
	Route string `json:"route"`
	// Variable is the one that decided, if any did.
	Variable string `json:"variable,omitempty"`
	// Entry is the no_proxy entry that matched.
	Entry string `json:"entry,omitempty"`
	// Proxy is scheme://host:port of what is dialled; the scheme is the protocol spoken there.
	Proxy string `json:"proxy,omitempty"`
	// Why is the reason, in words.
	Why string `json:"why"`
}

// Route says how c routes a URL under an environment. It assumes that no configuration file changes the route.
func Route(c Client, env map[string]string, url string) Decision {
	m := models[c]
	if m == nil {
		return Decision{Route: Failed, Why: fmt.Sprintf("there is no model of the client %q", c)}
	}
	t, err := parseTarget(url)
	if err != nil {
		return Decision{Route: Failed, Why: err.Error()}
	}
	d := m.route(env, t)
	if m.amend != nil {
		d = m.amend(m, env, t, d)
	}
	return d
}

func (m *model) route(env map[string]string, t target) Decision {
	name, value := m.variable(env, t.scheme)
	switch {
	case name == "":
		return Decision{Route: Direct, Why: "no proxy is set for " + t.scheme + m.unread(env, t.scheme, name)}
	case value == "":
		return Decision{Route: Direct, Variable: name, Why: name + " is empty" + m.unread(env, t.scheme, name)}
	case m.exempt != nil && m.exempt(t):
		return Decision{Route: Direct, Why: "it never uses a proxy for loopback"}
	}
	listName, list := m.variable(env, "no")
	if entry, ok := m.bypass(list, t); ok {
		return exempted(listName, entry)
	}
	proxy, err := m.parse(value, t.scheme)
	if errors.Is(err, errIgnored) {
		return Decision{Route: Direct, Variable: name, Why: name + ": " + err.Error()}
	}
	if err != nil {
		return failed(name, err)
	}
	d := Decision{Route: Proxied, Variable: name, Proxy: proxy.Scheme + "://" + proxy.Host}
	d.Why = name + " names " + d.Proxy
	if list != "" {
		d.Why += "; nothing in " + listName + " matches"
	}
	d.Why += m.unread(env, "no", listName)
	return d
}

func exempted(variable, entry string) Decision {
	return Decision{Route: Direct, Variable: variable, Entry: entry, Why: fmt.Sprintf("%s has %q", variable, entry)}
}

func failed(variable string, err error) Decision {
	return Decision{Route: Failed, Variable: variable, Why: variable + ": " + err.Error()}
}

// unread names a variable that is set and that the client does not use, since the user probably expected it to count.
func (m *model) unread(env map[string]string, meaning, used string) string {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !strings.EqualFold(name, lower(meaning)) || env[name] == "" || env[name] == env[used] {
			continue
		}
		if read, _ := m.variable(map[string]string{name: env[name]}, meaning); read != "" && used != "" {
			return "; " + used + " hides " + name
		}
		return "; it does not read " + name
	}
	return ""
}
