// Package image provides the images of a lab. It builds the built-in ones on first use, tagged with
// the hash of their recipe, and finds or pulls any other.
package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"

	"github.com/proxygate/proxygate/fixtures/engine"
)

// The images of a scenario that names none. ChooseController may pick another controller.
const (
	DefaultNode       = "debian12"
	DefaultController = "ansible-debian12"
)

// Spec says which image is wanted.
type Spec struct {
	// Name is a built-in image or any image reference. Ensure takes "" for DefaultNode.
	Name string
	// Packages are further distribution packages for a built-in image.
	Packages []string
	// Requirements is the path of a pip requirements file for a built-in controller.
	Requirements string
	// Controller is the image whose Ansible will manage the node, if the scenario names one. An imitation is made to suit it.
	Controller string
}

// Validate finds what is wrong with a spec without asking the engine.
func (s Spec) Validate() error {
	var err error
	builtIn := strings.Join(Names(), ", ")
	if r, ok := recipes()[s.Name]; ok {
		_, err = r.layers(s)
	} else if len(s.Packages) > 0 || s.Requirements != "" {
		err = fmt.Errorf("packages and requirements can be added only to a built-in image (%s)", builtIn)
	} else if _, err = reference.ParseAnyReference(s.Name); err != nil {
		err = fmt.Errorf("neither built in (%s) nor an image reference: %w", builtIn, err)
	}
	if err != nil {
		return fmt.Errorf("image %s: %w", s.Name, err)
	}
	return nil
}

// Image is an image that the engine has.
type Image struct {
	Ref string
	ID  string
	// Distribution is set for a built-in image outside Debian's family, such as "Rocky Linux 9".
	Distribution string
	// ImitatedBy is the built-in Debian image that presents itself as Distribution. It is empty for the real one.
	ImitatedBy string
}

// Ensure returns the image, building or pulling it first if the engine lacks it.
// It writes a line to log, which may be nil, for each slow thing that it does.
func Ensure(ctx context.Context, e *engine.Engine, spec Spec, log io.Writer) (Image, error) {
	if spec.Name == "" {
		spec.Name = DefaultNode
	}
	if err := spec.Validate(); err != nil {
		return Image{}, err
	}
	if log == nil {
		log = io.Discard
	}
	b := builder{engine: e, log: log}
	ensure := b.ensureOwn
	if _, ok := recipes()[spec.Name]; ok {
		ensure = b.ensureBuiltIn
	}
	image, err := ensure(ctx, spec)
	if err == nil {
		err = b.checkArchitecture(image)
	}
	if err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return Image{}, fmt.Errorf("image %s: %w", spec.Name, err)
	}
	return image.Image, nil
}

type builder struct {
	engine *engine.Engine
	log    io.Writer
}

func (b builder) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(b.log, format+"\n", args...)
}

func (b builder) ensureOwn(ctx context.Context, spec Spec) (stored, error) {
	return b.createIfMissing(ctx, spec.Name, func() error {
		b.logf("pulling image %s", spec.Name)
		if err := b.pull(ctx, spec.Name); err != nil {
			return fmt.Errorf("not built in (%s), not on the engine, and the pull failed: %w", strings.Join(Names(), ", "), err)
		}
		return nil
	})
}

func (b builder) ensureBuiltIn(ctx context.Context, spec Spec) (stored, error) {
	r := recipes()[spec.Name]
	layers, err := r.layers(spec)
	if err != nil {
		return stored{}, err
	}
	if r.Imitation != nil {
		return b.ensureRealOrImitated(ctx, spec, layers)
	}
	return b.ensureLayers(ctx, r, layers)
}

// ensureLayers returns the top layer. It looks for the layers below only if that one has to be built.
func (b builder) ensureLayers(ctx context.Context, r recipe, layers []layer) (stored, error) {
	if len(layers) == 0 {
		return b.ensureBase(ctx, r)
	}
	top := layers[len(layers)-1]
	return b.createIfMissing(ctx, top.ref, func() error {
		parent, err := b.ensureLayers(ctx, r, layers[:len(layers)-1])
		if err == nil {
			err = b.checkArchitecture(parent)
		}
		if err != nil {
			return err
		}
		b.logf("building image %s (first use only)", top.title)
		start := time.Now()
		if err = b.addLayer(ctx, parent, top); err == nil {
			b.logf("built %s in %s", top.ref, time.Since(start).Round(time.Second))
		}
		return err
	})
}

// ensureBase uses a base that the engine already has, or else pulls it, or else makes one with mmdebstrap.
func (b builder) ensureBase(ctx context.Context, r recipe) (stored, error) {
	base := r.baseRef(b.engine)
	for _, ref := range []string{r.bootstrapRef(), base, r.Base} {
		if image, err := b.inspect(ctx, ref); !errdefs.IsNotFound(err) {
			return image, err
		}
	}
	pullErr := b.pull(ctx, base)
	if pullErr == nil {
		return b.inspect(ctx, base)
	}
	pullErr = fmt.Errorf("its base %s cannot be pulled (%w). The engine pulls with its own proxy and certificate settings, not with yours", base, pullErr)
	if err := r.canBootstrap(b.engine); err != nil {
		return stored{}, fmt.Errorf("%w.\nAlso, %w", pullErr, err)
	}
	return b.createIfMissing(ctx, r.bootstrapRef(), func() error {
		b.logf("cannot pull %s: bootstrapping Debian %s with mmdebstrap (first use only)", base, r.Suite)
		if err := b.bootstrap(ctx, r); err != nil {
			return fmt.Errorf("%w.\nBuilding it without a registry failed too: %w", pullErr, err)
		}
		return nil
	})
}

// checkArchitecture refuses an image that the engine would emulate. Every process would then
// have the emulator as its executable, and no rule about a program could match.
func (b builder) checkArchitecture(image stored) error {
	if image.arch == "" || image.arch == b.engine.Arch {
		return nil
	}
	return fmt.Errorf("%[1]s is built for %[2]s, but the engine runs on %[3]s, and a lab cannot identify emulated programs. "+
		"Build it for %[3]s, or run: docker pull --platform linux/%[3]s %[1]s", image.Ref, image.arch, b.engine.Arch)
}

// stored is an image as the engine describes it.
type stored struct {
	Image
	arch string
	// bootstrapped means that the engine reached no registry, and so probably reaches no mirror.
	bootstrapped bool
}

func (b builder) inspect(ctx context.Context, ref string) (stored, error) {
	found, err := b.engine.Client.ImageInspect(ctx, ref)
	if err != nil {
		return stored{}, err
	}
	return stored{
		Image:        Image{Ref: ref, ID: found.ID},
		arch:         found.Architecture,
		bootstrapped: found.Config != nil && found.Config.Labels[bootstrapLabel] != "",
	}, nil
}

// createIfMissing returns the image ref, and calls create if the engine lacks it. Other processes wait instead of creating it too.
func (b builder) createIfMissing(ctx context.Context, ref string, create func() error) (stored, error) {
	if image, err := b.inspect(ctx, ref); !errdefs.IsNotFound(err) {
		return image, err
	}
	unlock, err := lock(ctx, b.engine.Host+" "+ref, func() { b.logf("waiting for another build of %s", ref) })
	if err != nil {
		return stored{}, err
	}
	defer unlock()
	if image, err := b.inspect(ctx, ref); !errdefs.IsNotFound(err) {
		return image, err
	}
	if err := create(); err != nil {
		return stored{}, err
	}
	return b.inspect(ctx, ref)
}

// Status tells whether an engine has a built-in image.
type Status struct {
	Name       string
	Controller bool
	// Image has no ID if the image is not built yet.
	Image Image
	// Plan says how it would be built.
	Plan string
}

// List reports on every built-in image. It builds nothing and asks no registry.
func List(ctx context.Context, e *engine.Engine) ([]Status, error) {
	b := builder{engine: e}
	var list []Status
	for _, name := range Names() {
		r := recipes()[name]
		layers, err := r.layers(Spec{Name: name})
		if err != nil {
			return nil, err
		}
		image, imageErr := b.inspect(ctx, layers[0].ref)
		if errdefs.IsNotFound(imageErr) && r.Imitation != nil {
			image, imageErr = b.findImitation(ctx, name)
		}
		_, baseErr := b.inspect(ctx, r.bootstrapRef())
		if err := errors.Join(unlessMissing(imageErr), unlessMissing(baseErr)); err != nil {
			return nil, err
		}
		status := Status{Name: name, Controller: r.Ansible != nil, Image: Image{Ref: cmp.Or(image.Ref, layers[0].ref), ID: image.ID}}
		switch why := r.canBootstrap(e); {
		case r.Imitation != nil && r.Base == "":
			status.Plan = "imitated by Debian"
		case r.Imitation != nil:
			status.Plan = "from " + r.baseRef(e) + ", or imitated by Debian if that cannot be pulled"
		case baseErr == nil:
			status.Plan = "from the bootstrapped " + r.Suite
		case why == nil:
			status.Plan = "from " + r.baseRef(e) + ", or with mmdebstrap if that cannot be pulled"
		default:
			status.Plan = fmt.Sprintf("from %s (%v)", r.baseRef(e), why)
		}
		list = append(list, status)
	}
	return list, nil
}

func unlessMissing(err error) error {
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}
