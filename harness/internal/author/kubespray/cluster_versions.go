package kubespray

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// Version is a release of Kubernetes 1.
type Version struct{ Minor, Patch int }

func (v Version) String() string { return fmt.Sprintf("1.%d.%d", v.Minor, v.Patch) }

// Compare orders versions from old to new.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

// ParseVersion reads 1.33.4 or v1.33.4. A pre-release is no version.
func ParseVersion(text string) (Version, bool) {
	var v Version
	text = strings.TrimPrefix(text, "v")
	_, err := fmt.Sscanf(text, "1.%d.%d", &v.Minor, &v.Patch)
	return v, err == nil && v.Minor >= 0 && v.Patch >= 0 && v.String() == text
}

// support lists the versions of Kubernetes that a checkout can install.
type support struct {
	versions []Version // oldest first
	// prefixed is whether it writes v1.30.3 and bare checksums, as it did until 2025, not 1.33.4 and sha256:....
	prefixed bool
}

// SupportedVersions lists, oldest first, the versions that a checkout can install.
func SupportedVersions(ctx context.Context, path, rev string) ([]Version, error) {
	o := Options{}
	if err := o.complete(); err != nil {
		return nil, err
	}
	tree, err := openCheckout(ctx, path, rev, o.Cache)
	if err != nil {
		return nil, err
	}
	s, err := tree.support()
	return s.versions, err
}

// support reads the versions that have a checksum, within the bounds that the defaults state.
func (c *checkout) support() (support, error) {
	const table = "kubelet_checksums"
	byArch, _ := c.defaults[table].(map[string]any)
	files, err := c.roleFiles("vars")
	if err != nil {
		return support{}, err
	}
	for _, name := range files {
		if data, err := fs.ReadFile(c.files, name); err != nil || !strings.Contains(string(data), table+":") {
			continue
		}
		var vars variables
		if err := c.decode(name, &vars); err != nil {
			return support{}, err
		}
		byArch, _ = vars[table].(map[string]any)
	}
	bound := func(name string) (Version, bool) { return ParseVersion(fmt.Sprint(c.defaults[name])) }
	lowest, _ := bound("kube_version_min_required")
	highest, capped := bound("kube_version")

	var s support
	sums, _ := byArch["amd64"].(map[string]any)
	for key := range maps.Keys(sums) {
		if v, ok := ParseVersion(key); ok && v.Compare(lowest) >= 0 && (!capped || v.Compare(highest) <= 0) {
			s.versions, s.prefixed = append(s.versions, v), strings.HasPrefix(key, "v")
		}
	}
	if len(s.versions) == 0 {
		return s, fmt.Errorf("%w (%s): it lists no Kubernetes version in %s", ErrUnfit, c.label, table)
	}
	slices.SortFunc(s.versions, Version.Compare)
	return s, nil
}

// Common lists the versions of a that are also in b.
func Common(a, b []Version) []Version {
	return slices.DeleteFunc(slices.Clone(a), func(v Version) bool { return !slices.Contains(b, v) })
}

// ChooseUpgrade picks the newest step to a next minor version. Failing that it picks
// the newest step between two patches, and then no step at all. Both lists are oldest first.
func ChooseUpgrade(starts, targets []Version) (start, target Version, ok bool) {
	for _, fits := range []func(start, target Version) bool{
		func(start, target Version) bool { return start.Minor+1 == target.Minor },
		func(start, target Version) bool { return start.Minor == target.Minor && start.Patch < target.Patch },
		func(start, target Version) bool { return start == target },
	} {
		for _, target := range slices.Backward(targets) {
			for _, start := range slices.Backward(starts) {
				if fits(start, target) {
					return start, target, true
				}
			}
		}
	}
	return Version{}, Version{}, false
}

// span formats a list of versions for a message.
func span(versions []Version) string {
	switch len(versions) {
	case 0:
		return "none"
	case 1:
		return versions[0].String()
	}
	return fmt.Sprintf("%s to %s", versions[0], versions[len(versions)-1])
}
