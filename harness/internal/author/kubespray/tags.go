package kubespray

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

const runtimeRole = "container-engine"

// selectTags narrows a playbook to the step's roles, by the tags that the playbook gives them, and adds the user's tags.
func (g *gate) selectTags(step *scenario.Step, playbook string) error {
	roles := g.profile.Gate.Steps[step.Name].Roles
	asked := func(tag string) bool { return slices.Contains(g.Tags, tag) }
	step.SkipTags = slices.DeleteFunc(slices.Clone(step.SkipTags), asked)
	if len(roles) == 0 && len(step.Tags) == 0 || step.Plays != "" {
		return nil
	}
	byRole, err := g.tree.roleTags(playbook)
	if err != nil {
		return err
	}
	tagsOf := func(role string) (tags []string) {
		for name := range strings.SplitSeq(role, "|") {
			tags = append(tags, byRole[name]...)
		}
		return tags
	}
	tags := slices.Concat(step.Tags, g.Tags)
	for _, role := range roles {
		if len(tagsOf(role)) == 0 {
			// Going on would skip the role, and the run would pass without having tested it.
			return fmt.Errorf("%w: its %s lists no tagged role %s, so the profile %s cannot select it", ErrUnfit, playbook, role, g.Profile)
		}
		tags = append(tags, tagsOf(role)...)
	}
	vars := g.variables()
	for _, further := range g.profile.Gate.Further {
		if further.When.holds(vars) {
			tags = append(tags, further.Tags...)
			for _, role := range further.Roles {
				tags = append(tags, tagsOf(role)...)
			}
		}
	}
	slices.Sort(tags)
	step.Tags = slices.Compact(tags)
	if slices.Contains(roles, runtimeRole) {
		unwanted, err := g.tree.otherRuntimeTags(vars)
		if err != nil {
			return err
		}
		step.SkipTags = append(step.SkipTags, slices.DeleteFunc(unwanted, func(tag string) bool { return slices.Contains(step.Tags, tag) })...)
	}
	return g.avoidRefusedTags(step, playbook, byRole)
}

// avoidRefusedTags handles a wanted role whose tag Kubespray refuses in --tags. It then asks for no tags, and skips the other roles.
func (g *gate) avoidRefusedTags(step *scenario.Step, playbook string, byRole map[string][]string) error {
	refused, err := g.tree.refusedTags()
	if err != nil || !slices.ContainsFunc(step.Tags, func(tag string) bool { return slices.Contains(refused, tag) }) {
		return err
	}
	others := slices.Concat(slices.Collect(maps.Values(byRole))...)
	slices.Sort(others)
	for _, tag := range slices.Compact(others) {
		if tag != "always" && !slices.Contains(slices.Concat(step.Tags, step.SkipTags, refused), tag) {
			step.SkipTags = append(step.SkipTags, tag)
		}
	}
	step.Tags = nil
	g.note("This Kubespray refuses a tag that its %s uses, so there the other roles are skipped whole, the kubelet's included.", playbook)
	return nil
}

// roleTags maps each role that a playbook lists to the tags that it is given there.
func (c *checkout) roleTags(name string) (map[string][]string, error) {
	plays, err := c.plays(name)
	tags := map[string][]string{}
	for _, play := range plays {
		for role, given := range play.RoleTags {
			tags[role] = append(tags[role], given...)
		}
	}
	return tags, err
}

// runtimeRoles has the roles below container-engine that each value of container_manager needs.
var runtimeRoles = map[string][]string{
	"containerd": {"containerd"},
	"crio":       {"cri-o", "crun"},
	"docker":     {"docker", "cri-dockerd"},
}

// otherRuntimeTags lists the tags of the container-engine role's tasks for runtimes that are not in use.
// Where the role depends on them all, Ansible 2.10 stumbles over some of those even when it skips them.
// There, the search for installed runtimes has to run, as handlers inherit conditions on what it finds.
func (c *checkout) otherRuntimeTags(vars variables) ([]string, error) {
	const name, search = "roles/" + runtimeRole + "/meta/main.yml", "validate-container-engine"
	if !c.has(name) {
		return []string{search}, nil
	}
	var meta struct {
		Dependencies []map[string]any `yaml:"dependencies"`
	}
	if err := c.decode(name, &meta); err != nil {
		return nil, err
	}
	var own, others []string
	for _, dependency := range meta.Dependencies {
		role := path.Base(fmt.Sprint(dependency["role"]))
		if slices.Contains(runtimeRoles[vars.text("container_manager")], role) || vars.on(strings.ReplaceAll(role, "-", "_")+"_enabled") {
			own = append(own, texts(dependency["tags"])...)
		} else {
			others = append(others, texts(dependency["tags"])...)
		}
	}
	if own == nil {
		return nil, nil
	}
	return slices.DeleteFunc(others, func(tag string) bool { return tag == search || slices.Contains(own, tag) }), nil
}

var refusal = regexp.MustCompile(`'([\w-]+)' not in ansible_run_tags`)

// refusedTags lists the tags that a task forbids on the command line.
func (c *checkout) refusedTags() ([]string, error) {
	names, err := c.roleFiles("tasks")
	if err != nil {
		return nil, err
	}
	var tags []string
	for _, name := range names {
		text, err := fs.ReadFile(c.files, name)
		if err != nil {
			return nil, err
		}
		for _, match := range refusal.FindAllSubmatch(text, -1) {
			tags = append(tags, string(match[1]))
		}
	}
	return tags, nil
}
