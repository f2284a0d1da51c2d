package image

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/containerd/errdefs"

	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
)

// imitation is how Debian presents itself as another distribution. images.yaml describes the keys.
type imitation struct {
	Manager      string            `yaml:"manager"`
	OSRelease    map[string]string `yaml:"os_release"`
	BareWords    bool              `yaml:"bare_words"`
	Repositories []string          `yaml:"repositories"`
	Files        map[string]string `yaml:"files"`
}

// imitationPackages are the same for every imitation, so that all those of one Debian release share a layer.
var imitationPackages = []string{"bzip2", "dnf", "python3-dnf", "python3-packaging", "python3-setuptools", "rpm", "zypper"}

// title is the distribution's name for people, such as "Rocky Linux 9".
func (i imitation) title() string {
	return strings.Join(strings.Fields(i.OSRelease["NAME"]+" "+i.OSRelease["VARIANT"]+" "+i.majorVersion()), " ")
}

func (i imitation) majorVersion() string {
	major, _, _ := strings.Cut(i.OSRelease["VERSION_ID"], ".")
	return major
}

// ensureRealOrImitated prefers the distribution's own image. layers are those of that image.
func (b builder) ensureRealOrImitated(ctx context.Context, spec Spec, layers []layer) (image stored, err error) {
	r := recipes()[spec.Name]
	var unavailable error
	switch controller := recipes()[spec.Controller].Ansible; {
	case r.Base == "":
		unavailable = errors.New("it has no image for containers that Ansible can manage")
	case controller != nil && !controller.fits(Node{Python: r.Python}):
		unavailable = fmt.Errorf("%s does not support its Python %s", spec.Controller, r.Python)
	default:
		// The user's own packages are left out here: a misspelt one is an error, not a reason to imitate.
		_, unavailable = b.ensureLayers(ctx, r, layers[:1])
	}
	if unavailable == nil {
		image, err = b.ensureLayers(ctx, r, layers)
	} else if image, err = b.ensureImitation(ctx, spec, unavailable); err != nil {
		err = fmt.Errorf("%w\nDebian could not imitate it either: %w", unavailable, err)
	}
	image.Distribution = r.Imitation.title()
	return image, err
}

// ensureImitation logs why the real image is unavailable only if it has to build.
func (b builder) ensureImitation(ctx context.Context, spec Spec, unavailable error) (stored, error) {
	debian := imitatorFor(spec.Controller)
	layers, err := imitationLayers(spec, debian)
	if err != nil {
		return stored{}, err
	}
	image, err := b.inspect(ctx, layers[len(layers)-1].ref)
	if errdefs.IsNotFound(err) {
		reason, _, _ := strings.Cut(unavailable.Error(), "\n")
		b.logf("%s will imitate %s: %s", debian, spec.Name, reason)
		image, err = b.ensureLayers(ctx, recipes()[debian], layers)
	}
	image.ImitatedBy = debian
	return image, err
}

// findImitation returns the imitation that a scenario gets if it names no controller.
func (b builder) findImitation(ctx context.Context, name string) (stored, error) {
	layers, err := imitationLayers(Spec{Name: name}, DefaultNode)
	if err != nil {
		return stored{}, err
	}
	return b.inspect(ctx, layers[len(layers)-1].ref)
}

// imitatorFor returns the node image of a built-in controller's own Debian release, whose Python its Ansible supports.
func imitatorFor(controller string) string {
	if recipes()[controller].Ansible == nil {
		return DefaultNode
	}
	return strings.TrimPrefix(controller, "ansible-")
}

// imitationLayers plans Debian with the packages of every imitation, and a thin layer on top that makes it this one.
func imitationLayers(spec Spec, debian string) ([]layer, error) {
	r := recipes()[spec.Name]
	layers, err := recipes()[debian].layers(Spec{Name: debian, Packages: slices.Concat(imitationPackages, spec.Packages)})
	if err != nil {
		return nil, err
	}
	top := layer{
		title: spec.Name + " as " + debian + " imitates it", installer: imitate, files: r.Imitation.entries(),
		packages: slices.Concat([]string{r.Imitation.Manager, r.Imitation.majorVersion()}, r.Packages, spec.Packages),
	}
	inputs := []string{layers[len(layers)-1].ref, withoutComments(top.script()), strings.Join(top.packages, " ")}
	for _, file := range top.files {
		inputs = append(inputs, file.To, string(file.Data))
	}
	top.ref = ref(spec.Name+"-on-"+debian, inputs...)
	return append(layers, top), nil
}

// entries are the files by which programs recognise the distribution, and its stock repositories.
// Those get their URLs when a node starts, as a real image's do.
func (i imitation) entries() (entries []tarball.Entry) {
	variables := map[string]string{"VERSION": i.OSRelease["VERSION_ID"], "PRETTY_NAME": i.title()}
	maps.Copy(variables, i.OSRelease)
	var release []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		if !i.BareWords || strings.ContainsAny(value, " :") {
			value = strconv.Quote(value)
		}
		release = append(release, name+"="+value)
	}
	files := map[string]string{"/usr/lib/os-release": strings.Join(release, "\n")}
	maps.Copy(files, i.Files)
	folder := map[string]string{"dnf": "/etc/yum.repos.d/", "zypper": "/etc/zypp/repos.d/"}[i.Manager]
	for _, id := range i.Repositories {
		files[folder+id+".repo"] = fmt.Sprintf("[%s]\nname=%[1]s\nenabled=1", id)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, tarball.Entry{To: name, Data: []byte(files[name] + "\n")})
	}
	return entries
}
