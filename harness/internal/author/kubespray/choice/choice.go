// Package choice decides which of Kubespray's profiles a change calls for. It reads files and starts nothing.
package choice

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
)

// Profile is what the choice needs to know of a profile.
type Profile struct {
	Name string
	// Covers and Variables are globs of the files and the variables whose change selects the profile.
	Covers, Variables []string
	// Seconds is roughly how long it runs.
	Seconds int
}

func (p Profile) covers(file string) bool { return glob.MatchAny(p.Covers, file) }

// Change is the files that were added, altered or deleted.
type Change struct {
	Files []string
	// Before returns a file's text at the base, or nil.
	Before func(file string) []byte
}

// Choice is a profile to run.
type Choice struct {
	Profile string
	// Reasons name what selected it, such as "playbooks/scale.yml" or "the variable proxy_env".
	Reasons []string
}

// Checkout is a Kubespray tree as it is after the change.
type Checkout struct {
	files fs.FS
	*tree
}

// Read reads a checkout's playbooks and roles.
func Read(files fs.FS) *Checkout { return &Checkout{files: files, tree: readTree(files)} }

// Choose picks the profiles for a change, in the order given. The first profile always runs.
//
// A changed file selects every profile that covers it. A changed variable selects every profile that lists it or, failing
// that, one that covers a file which uses it. So a variable that is used everywhere does not run everything.
func (c *Checkout) Choose(profiles []Profile, change Change) []Choice {
	s := selection{tree: c.tree, profiles: profiles, reasons: map[string][]string{profiles[0].Name: nil}}
	var uncovered, variables []string
	for _, file := range change.Files {
		covers := func(p Profile) bool { return p.covers(file) }
		// Untracked files can be many thousands, so only those that may matter are read.
		if isInert(file) || !strings.HasPrefix(file, "roles/") && !slices.ContainsFunc(profiles, covers) {
			continue
		}
		after, _ := fs.ReadFile(c.files, file) // a deleted file is empty
		then, now := parse(file, change.Before(file)), parse(file, after)
		if then != nil && sameMeaning(then, now) {
			continue
		}
		if !s.addAll(file, covers) && !holdsVariables(file) {
			uncovered = append(uncovered, file)
		}
		old, current := definitionsIn(file, then), definitionsIn(file, now)
		for _, name := range slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(current))) {
			if !slices.EqualFunc(old[name], current[name], sameMeaning) {
				variables = append(variables, name)
			}
		}
	}
	slices.Sort(variables)
	variables = slices.Compact(variables)
	// What is certain comes first, so that the rest can make do with the profiles that run anyway.
	variables = slices.DeleteFunc(variables, s.addListing)
	for _, file := range uncovered {
		role, _ := roleOf(file)
		s.addCheapest(file, func(p Profile) bool {
			return role != "" && slices.ContainsFunc(p.Covers, func(pattern string) bool { return strings.HasPrefix(pattern, role+"/") })
		})
	}
	for _, name := range variables {
		s.addUser(name)
	}
	var choices []Choice
	for _, p := range profiles {
		if reasons, chosen := s.reasons[p.Name]; chosen {
			choices = append(choices, Choice{Profile: p.Name, Reasons: reasons})
		}
	}
	return choices
}

// selection is a choice in the making.
type selection struct {
	*tree
	profiles []Profile
	// reasons has an entry for each chosen profile.
	reasons map[string][]string
}

// addAll chooses every profile that fits, and reports whether one does.
func (s selection) addAll(reason string, fits func(Profile) bool) (found bool) {
	for _, p := range s.profiles {
		if fits(p) {
			found = true
			if !slices.Contains(s.reasons[p.Name], reason) {
				s.reasons[p.Name] = append(s.reasons[p.Name], reason)
			}
		}
	}
	return found
}

// addCheapest chooses the profile that fits and adds the least time, and reports whether there is one.
func (s selection) addCheapest(reason string, fits func(Profile) bool) bool {
	fitting := slices.DeleteFunc(slices.Clone(s.profiles), func(p Profile) bool { return !fits(p) })
	if len(fitting) == 0 {
		return false
	}
	cost := func(p Profile) int {
		if _, chosen := s.reasons[p.Name]; chosen {
			return -1
		}
		return p.Seconds
	}
	best := slices.MinFunc(fitting, func(a, b Profile) int { return cmp.Compare(cost(a), cost(b)) })
	return s.addAll(reason, func(p Profile) bool { return p.Name == best.Name })
}

// addListing chooses the profiles that list a variable, or the nearest variables that are made from it. It reports whether one lists the variable itself.
func (s selection) addListing(changed string) (isListed bool) {
	s.eachDependent(changed, func(name string) (done bool) {
		found := s.addAll(through(changed, name), func(p Profile) bool { return glob.MatchAny(p.Variables, name) })
		isListed = isListed || found && name == changed
		return found
	})
	return isListed
}

// addUser chooses one profile that covers a file which uses a variable, as directly as possible.
func (s selection) addUser(changed string) {
	found := false
	s.eachDependent(changed, func(name string) (done bool) {
		found = found || s.addCheapest(through(changed, name), func(p Profile) bool { return slices.ContainsFunc(s.users[name], p.covers) })
		return found
	})
}

// eachDependent visits a variable and all that are made from it, the nearest first. It does not go beyond one that is done.
func (t *tree) eachDependent(start string, visit func(name string) (done bool)) {
	seen := map[string]bool{start: true}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		if visit(queue[0]) {
			continue
		}
		for _, name := range slices.Sorted(slices.Values(t.dependents[queue[0]])) {
			if !seen[name] {
				seen[name], queue = true, append(queue, name)
			}
		}
	}
}

func through(changed, name string) string {
	if name == changed {
		return "the variable " + changed
	}
	return fmt.Sprintf("the variable %s (through %s)", changed, name)
}

// Nearness says how close to a file a profile's covers come, in folders that they have in common. It is highest if they match the file.
func (p Profile) Nearness(file string) (nearness int) {
	parts := strings.Split(file, "/")
	if p.covers(file) {
		return len(parts)
	}
	for _, pattern := range p.Covers {
		for depth := len(parts) - 1; depth > nearness; depth-- {
			if strings.HasPrefix(pattern, strings.Join(parts[:depth], "/")+"/") {
				nearness = depth
			}
		}
	}
	return nearness
}
