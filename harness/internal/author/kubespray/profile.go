package kubespray

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

// builtIn holds the profiles, the files that all of them share, and the parts that some include.
//
//go:embed profiles
var builtIn embed.FS

const (
	// Quick is the profile that runs by default.
	Quick = "quick"
	// MaintainerFile, at the top of a checkout, adds to every profile and may define more of them.
	MaintainerFile = ".proxygate-kubespray.yaml"
)

var (
	// ErrUnknownProfile marks a name that is neither built in nor in the maintainer's file.
	ErrUnknownProfile = errors.New("unknown profile")
	// ErrFlagUnfit marks an option that makes no sense with the chosen profile.
	ErrFlagUnfit = errors.New("a flag does not fit the profile")
)

// Profile is one way of running Kubespray.
type Profile struct {
	Name, Description string
	// Covers has globs for the checkout's files whose change the profile tests.
	Covers []string
	// Variables has globs for the variables whose change, also through other variables, the profile tests.
	Variables []string
	// Seconds is roughly what a run costs on one core, or 0 if that is not known.
	Seconds int
	// Own is true for a profile from the maintainer's file.
	Own bool
}

// ScenarioName is the name of a profile's scenario, and so of its output folder.
func ScenarioName(profile string) string {
	if profile == "" || profile == Quick {
		return "kubespray"
	}
	return "kubespray-" + profile
}

// Profiles lists the built-in profiles and those of the checkout's maintainer: Quick first, then by name.
func Profiles(ctx context.Context, o Options) ([]Profile, error) {
	if err := o.completePaths(); err != nil {
		return nil, err
	}
	dir, _, err := locate(ctx, o.Path, o.Rev, o.Cache)
	if err != nil {
		return nil, err
	}
	files, err := readLibrary(dir)
	if err != nil {
		return nil, err
	}
	var all []Profile
	for _, name := range files.profileNames() {
		profile := files.profiles[name]
		_, own := files.maintainers.Gate.Profiles[name]
		all = append(all, Profile{name, profile.Description, profile.Gate.Covers, profile.Gate.Variables, profile.Gate.Seconds, own})
	}
	return all, nil
}

// layer is one file of a profile: some of a scenario's keys, and those that only the gate reads. docs/kubespray-profiles.md is its reference.
type layer struct {
	scenario.Scenario
	Gate gateKeys `json:"x-kubespray"`
}

type gateKeys struct {
	Covers    []string `json:"covers"`
	Variables []string `json:"variables"`
	Seconds   int      `json:"seconds"`
	// Include names parts or other profiles, which are less specific than this layer.
	Include []string  `json:"include"`
	When    condition `json:"when"`
	// Vars are extra variables for every playbook.
	Vars      scenario.Vars `json:"vars"`
	EveryNode scenario.Node `json:"every_node"`
	// SkipDownloads has globs for the keys of downloads that the download role's loop leaves out.
	SkipDownloads []string `json:"skip_downloads"`
	SkipImages    bool     `json:"skip_images"`
	// SkipIntranet leaves additional_no_proxy at the checkout's default.
	SkipIntranet bool `json:"skip_intranet"`
	// Absent names the components of the policy that the profile does not exercise.
	Absent  []string            `json:"absent"`
	Probes  []scenario.Step     `json:"probes"`
	Steps   map[string]stepKeys `json:"steps"`
	Further []furtherTags       `json:"further"`
	// Profiles is only for the maintainer's file.
	Profiles map[string]layer `json:"profiles"`
}

// stepKeys say more about the step of the same name.
type stepKeys struct {
	// Roles are run by the tags that the playbook gives them. A | separates the names that one role has had.
	Roles      []string `json:"roles"`
	Probes     []string `json:"probes"`
	ProbeNodes []string `json:"probe_nodes"`
	// Optional leaves the step out unless the user names it.
	Optional bool `json:"optional"`
}

// furtherTags are added to each step that selects by tags. A role that its playbook lacks is passed over.
type furtherTags struct {
	When  condition `json:"when"`
	Tags  []string  `json:"tags"`
	Roles []string  `json:"roles"`
}

// library holds every layer that a profile can be made of.
type library struct {
	// shared is in the order of the files' names.
	shared          []layer
	profiles, parts map[string]layer
	maintainers     layer
}

func readLibrary(checkout string) (*library, error) {
	shared, sharedErr := readLayers("profiles/shared")
	profiles, profilesErr := readLayers("profiles")
	parts, partsErr := readLayers("profiles/parts")
	if err := errors.Join(sharedErr, profilesErr, partsErr); err != nil {
		return nil, err
	}
	l := &library{profiles: profiles, parts: parts}
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		l.shared = append(l.shared, shared[name])
	}
	return l, l.addMaintainers(checkout)
}

func readLayers(dir string) (map[string]layer, error) {
	names, err := fs.Glob(builtIn, dir+"/*.yaml")
	if err != nil {
		return nil, err
	}
	layers := map[string]layer{}
	for _, name := range names {
		data, err := builtIn.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if layers[strings.TrimSuffix(path.Base(name), ".yaml")], err = scenario.ParsePart[layer](data, name); err != nil {
			return nil, err
		}
	}
	return layers, nil
}

var profileName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)

func (l *library) profileNames() []string {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(l.profiles)), func(name string) bool { return name == Quick })
	return append([]string{Quick}, others...)
}

// stack is the layers of one profile, in three tiers. In each the least specific comes first.
type stack struct{ shared, profile, maintainers []layer }

// stackOf lists a profile's layers, without those whose condition fails.
func (l *library) stackOf(name string, holds func(condition) bool) (s stack, err error) {
	profile, ok := l.profiles[name]
	if !ok {
		return s, fmt.Errorf("%w %q: the profiles are %s", ErrUnknownProfile, name, list(l.profileNames()))
	}
	seen := map[string]bool{name: true}
	var flatten func(layers ...layer) []layer
	flatten = func(layers ...layer) (flat []layer) {
		for _, one := range layers {
			if !holds(one.Gate.When) {
				continue
			}
			for _, name := range one.Gate.Include {
				included, ok := l.parts[name]
				if !ok {
					included, ok = l.profiles[name]
				}
				if !ok {
					err = cmp.Or(err, fmt.Errorf("x-kubespray.include: there is no part or profile %q: choose from %s",
						name, list(append(l.profileNames(), slices.Sorted(maps.Keys(l.parts))...))))
				} else if !seen[name] {
					seen[name] = true
					flat = append(flat, flatten(included)...)
				}
			}
			flat = append(flat, one)
		}
		return flat
	}
	s = stack{flatten(l.shared...), flatten(profile), flatten(l.maintainers)}
	return s, err
}

// policyOnly keeps what the shared files and the maintainer's say about who may use the proxy. It is for a run of the real programs.
func (s stack) policyOnly() stack {
	policies := func(layers []layer) (kept []layer) {
		for _, l := range layers {
			kept = append(kept, layer{
				Scenario: scenario.Scenario{Components: l.Components, Watch: l.Watch, Internal: l.Internal, Rules: l.Rules},
				Gate:     gateKeys{Probes: l.Gate.Probes, Absent: l.Gate.Absent},
			})
		}
		return kept
	}
	return stack{policies(s.shared), s.profile, policies(s.maintainers)}
}
