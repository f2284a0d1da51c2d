package learn

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/internal/policy/known"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/scenario"
)

// maxTasksOfRole is the number of a role's tasks that are listed one by one. With more, the whole role is allowed.
const maxTasksOfRole = 8

// question is what only the user can say of a service.
const question = "DECIDE: does it ever contact an outside host? If so, make it configured; if not, forbidden. Then remove undecided."

// propose puts services and pods before files, and those before tasks and programs, since the first match wins.
func (o *observations) propose() []Entry {
	var services, pods, managers, programs []Entry
	var tasks []*user
	for _, match := range slices.SortedFunc(maps.Keys(o.users), compareMatches) {
		switch u := o.users[match]; {
		case match.Unit != "":
			services = append(services, o.proposeService(u)...)
		case u.software.Kind == known.PackageManager:
			managers = append(managers, u.entry(u.software.Name+"-command", scenario.Allowed, u.software.Why))
		case len(u.internal) > 0 && !u.wentOutside():
			// It only sent internal requests to the proxy, which is no reason to allow it the proxy.
		case match.Pod != "":
			pods = append(pods, u.entry(path.Dir(match.Pod)+"-"+match.Exe, scenario.Allowed, ""))
		case match.Task != "":
			tasks = append(tasks, u)
		default:
			programs = append(programs, u.proposeProgram())
		}
	}
	entries := slices.Concat(services, pods, o.proposeFiles(), proposeTasks(tasks), managers, programs)
	if o.cutShort && len(entries) > 0 {
		entries = append(entries, Entry{
			scenario.Component{Name: "not-seen-yet", Match: scenario.Match{Node: "*"}, Proxy: scenario.Allowed},
			"The run stopped early, so it is not known who else needs the proxy. Once it gets through, run proxygate learn again and remove this entry.",
		})
	}
	return entries
}

func (u *user) wentOutside() bool { return len(u.outside)+len(u.bypassed) > 0 }

// entry gives a user's traffic as the reason, after the sentences that are passed in.
func (u *user) entry(name string, use scenario.Use, why ...string) Entry {
	for i, targets := range []set{u.outside, u.internal, u.bypassed} {
		if len(targets) > 0 {
			why = append(why, []string{"Used the proxy for ", "FAULT: sent the proxy the internal ", "FAULT: bypassed the proxy for "}[i]+targets.String()+".")
		}
	}
	return Entry{scenario.Component{Name: name, Match: u.match, Proxy: use}, cmp.Or(phrase.Join(" ", why...), "Looked up an outside host.")}
}

func (o *observations) proposeService(u *user) []Entry {
	name, alwaysRan := strings.TrimSuffix(u.match.Unit, ".service"), len(u.runningIn) == o.runs
	one := func(use scenario.Use, why ...string) []Entry { return []Entry{u.entry(name, use, why...)} }
	undecided := func(why ...string) []Entry {
		entry := u.entry(name, scenario.Allowed, why...)
		entry.Undecided = true
		return []Entry{entry}
	}
	switch kind := u.software.Kind; {
	case kind == known.Runtime && alwaysRan:
		return u.proposeRuntime(name)
	case kind == known.ControlPlane && !u.wentOutside() && u.anyProxy:
		return one(u.software.Proxy, u.software.Why, "FAULT: it has proxy settings.")
	case kind == known.ControlPlane && !u.wentOutside():
		return one(u.software.Proxy, u.software.Why)
	case kind == known.ControlPlane:
		return one(scenario.Allowed, "This part of a control plane usually needs no proxy, but it contacted an outside host.")
	case len(u.proxiedIn) == o.runs:
		return one(scenario.Required)
	case u.wentOutside():
		return one(scenario.Allowed)
	case kind == known.System:
		return nil
	case kind == known.Runtime:
		return undecided(u.software.Why, "DECIDE: it was not running in every run. In the scenarios where it runs, make it configured.")
	case u.ownProxy && alwaysRan && !u.unconfigured && len(u.internal) == 0:
		return one(scenario.Configured, "Its own files give it the proxy, though it fetched nothing. If it has no need to, that is a leak: make it forbidden.")
	case u.anyProxy:
		return undecided("Has proxy settings, but fetched nothing from outside.", question)
	case u.deployed || len(u.runningIn) == 0:
		return undecided("Has no proxy, and fetched nothing in the lab.", question)
	}
	return nil
}

// proposeRuntime asks a runtime for the proxy on each node where it pulls images itself.
func (u *user) proposeRuntime(name string) (entries []Entry) {
	why := u.software.Why
	if !u.anyProxy && !u.wentOutside() {
		why += " FAULT: it has none. If it pulls from the intranet only, make it allowed."
	}
	needsProxy := u.entry(name, u.software.Proxy, why)
	needsProxy.Client = u.software.Client
	if len(u.behind) == 0 || u.wentOutside() || u.ownProxy && !u.unconfigured {
		return []Entry{needsProxy}
	}
	for _, node := range u.nodes.sorted() {
		if !u.behind[node] {
			needsProxy.Match.Node = node
			entries, needsProxy.Why = append(entries, needsProxy), ""
		}
	}
	return append(entries, u.entry(name, scenario.Allowed,
		fmt.Sprintf("%s pulls images in its place. If anything else pulls through it, make it configured.", phrase.List(u.software.Behind))))
}

// proposeFiles forbids the proxy in the files that are known to spread it to where it does harm.
func (o *observations) proposeFiles() (entries []Entry) {
	users := slices.Collect(maps.Values(o.users))
	givenToSingleServices := slices.ContainsFunc(users, func(u *user) bool { return u.ownProxy })
	needsDefault := slices.ContainsFunc(users, func(u *user) bool {
		return u.anyProxy && !u.ownProxy && (u.wentOutside() || u.software.Kind == known.Runtime && len(u.behind) == 0)
	})
	for _, software := range known.All() {
		among := func(files set) bool {
			return slices.ContainsFunc(files.sorted(), func(file string) bool {
				return slices.ContainsFunc(software.Files, func(pattern string) bool { return glob.Match(pattern, file) })
			})
		}
		why := software.Why
		switch {
		case len(software.Files) == 0, !among(o.files) && !o.noInventory:
			continue
		case software.Kind == known.System && (needsDefault || !givenToSingleServices):
			// A default for all services is a sound way to set a proxy, unless each service that needs one has its own.
			continue
		case among(o.filesWithProxy):
			why += " FAULT: its files have proxy settings."
		}
		for _, pattern := range software.Files {
			entries = append(entries, Entry{scenario.Component{Name: software.Name + "-files", Match: scenario.Match{File: pattern}, Proxy: software.Proxy}, why})
			why = ""
		}
	}
	return entries
}

// proposeTasks allows each task that went outside, so that the proxy in any other task is a finding. The tasks are sorted by role.
func proposeTasks(tasks []*user) (entries []Entry) {
	for len(tasks) > 0 {
		role := tasks[0].match.Role
		count := slices.IndexFunc(tasks, func(u *user) bool { return u.match.Role != role })
		if count < 0 {
			count = len(tasks)
		}
		ofRole := tasks[:count]
		if tasks = tasks[count:]; role != "" && count > maxTasksOfRole {
			whole := &user{match: scenario.Match{Role: role}}
			for _, u := range ofRole {
				whole.outside.add(u.outside.sorted()...)
				whole.internal.add(u.internal.sorted()...)
				whole.bypassed.add(u.bypassed.sorted()...)
			}
			ofRole = []*user{whole}
		}
		for _, u := range ofRole {
			entries = append(entries, u.entry(cmp.Or(role, "playbook")+"-tasks", scenario.Allowed))
		}
	}
	return entries
}

// proposeProgram is for a program that no task started. A name of its own keeps it from satisfying a required service of the same name.
func (u *user) proposeProgram() Entry {
	entry := u.entry(u.match.Exe+"-command", scenario.Allowed)
	if u.match.Exe == "python3" {
		entry.Why += " This allows every Python program: put the code in a script, and match that."
	}
	return entry
}
