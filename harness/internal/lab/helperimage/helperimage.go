// Package helperimage provides the image that carries proxygate itself into a lab.
package helperimage

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
	_ "github.com/proxygate/proxygate/harness/internal/agent" // makes this executable the helper
	"github.com/proxygate/proxygate/harness/internal/version"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
)

const repository = "proxygate/helper"

// keepFor is how long the helper images of other builds are kept. Every rebuilt test binary adds an image.
const keepFor = time.Hour

// Image holds the helper and nothing else.
type Image struct {
	Ref string
	// Command starts the helper. The caller appends a wire.Role and its arguments.
	Command []string
}

// importing keeps the labs of one process from sending the same image at once.
var importing sync.Mutex

// Ensure makes the image for this build, unless the engine has it.
func Ensure(ctx context.Context, e *engine.Engine) (Image, error) {
	importing.Lock()
	defer importing.Unlock()
	program, err := findProgram(ctx, e.Arch)
	if err != nil {
		return Image{}, err
	}
	id, files, err := contents(program)
	if err != nil {
		return Image{}, fmt.Errorf("read %s: %w", program, err)
	}
	image := Image{Ref: repository + ":" + id, Command: wire.Helper(len(files) > 1)}
	if _, err := e.Client.ImageInspect(ctx, image.Ref); err == nil {
		return image, nil
	}
	archive := tarball.Pack(append(files, tarball.Entry{To: "/tmp/.keep"})...)
	defer archive.Close()
	progress, err := e.Client.ImageImport(ctx, client.ImageImportSource{Source: archive, SourceName: "-"}, image.Ref,
		client.ImageImportOptions{Changes: []string{"LABEL " + label + "=true"}})
	if err == nil {
		err = engine.Await(progress)
	}
	if err != nil {
		return Image{}, fmt.Errorf("copy proxygate's own executable to the engine: %w", err)
	}
	prune(ctx, e)
	return image, nil
}

const label = "proxygate.helper"

// prune removes the helpers of earlier builds. The engine keeps any that a lab still uses.
func prune(ctx context.Context, e *engine.Engine) {
	images, _ := e.Client.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("label", label)})
	for _, image := range images.Items {
		if time.Since(time.Unix(image.Created, 0)) > keepFor {
			_, _ = e.Client.ImageRemove(ctx, image.ID, client.ImageRemoveOptions{PruneChildren: true})
		}
	}
}

// findProgram gives a Linux executable for the engine's architecture: this one,
// the one that a release puts beside it, or one built now, as in go test on a Mac.
func findProgram(ctx context.Context, arch string) (string, error) {
	if runtime.GOOS == "linux" && runtime.GOARCH == arch {
		return "/proc/self/exe", nil // still there if the file has been replaced
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", err
	}
	name := "proxygate-linux-" + arch
	beside := filepath.Join(filepath.Dir(self), name)
	if _, err := os.Stat(beside); err == nil {
		return beside, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	built := filepath.Join(cache, "proxygate", name)
	build := exec.CommandContext(ctx, "go", "build", "-o", built, version.Module+"/cmd/proxygate")
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("the engine needs %s, which a release's archive has; building it failed: %w\n%s", beside, err, output)
	}
	return built, nil
}

// contents lists what the image needs, and identifies the build.
func contents(program string) (id string, files []tarball.Entry, err error) {
	file, err := os.Open(program)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	binary, err := elf.NewFile(file)
	if err != nil {
		return "", nil, err
	}
	// Go's build id is a hash of the contents, so there is no need to read them all.
	identity := io.Reader(file)
	if note := binary.Section(".note.go.buildid"); note != nil {
		identity = note.Open()
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, identity); err != nil {
		return "", nil, err
	}
	files = []tarball.Entry{{To: wire.Executable, From: program, Mode: 0o755}}
	if interpreter := binary.Section(".interp"); interpreter != nil {
		libraries, err := librariesOf(interpreter)
		if err != nil {
			return "", nil, err
		}
		files = append(files, libraries...)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8]), files, nil
}
