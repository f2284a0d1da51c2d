package internet

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/proxygate/proxygate/harness/scenario"
)

func (w *world) pull(reference string) v1.Image {
	w.t.Helper()
	img, err := remote.Image(must(name.ParseReference(reference)), remote.WithTransport(w.transport))
	if err != nil {
		w.t.Fatalf("%s: %v", reference, err)
	}
	return img
}

func TestGeneratedImages(t *testing.T) {
	w := newWorld(t, scenario.Internet{Images: []scenario.Image{
		{Name: "r.test/kube-*"}, {Name: "r.test/kube-proxy:v1"}, {Name: "r.test/pause:3.*"}, {Name: "other.test:5000/a/b"}, {Name: "nginx:1"},
	}}, nil)
	for reference, entry := range map[string]string{
		"r.test/kube-proxy:v1": "r.test/kube-proxy:v1", "r.test/kube-proxy:v2": "r.test/kube-*", "r.test/kube-a/b": "r.test/kube-*",
		"r.test/pause:3.9": "r.test/pause:3.*", "other.test:5000/a/b": "other.test:5000/a/b",
		"nginx:1": "nginx:1", "registry-1.docker.io/library/nginx:1": "nginx:1",
	} {
		img := w.pull(reference)
		if err := validate.Image(img); err != nil {
			t.Errorf("%s: %v", reference, err)
		}
		layer := must(io.ReadAll(must(must(img.Layers())[0].Uncompressed())))
		if config := must(img.ConfigFile()); config.Architecture != runtime.GOARCH || config.OS != "linux" || !bytes.Contains(layer, []byte(entry+"\n")) {
			t.Errorf("%s is not %s for this machine", reference, entry)
		}
		w.pull(must(name.ParseReference(reference)).Context().Digest(must(img.Digest()).String()).String())
	}
	if tags := must(remote.List(must(name.NewRepository("r.test/kube-proxy")), remote.WithTransport(w.transport))); !slices.Equal(tags, []string{"v1"}) {
		t.Errorf("tags: %q", tags)
	}
	w.get("http://r.test/v2/pause/manifests/3.9")
	digest := sum("")
	w.expectNotFound("https://r.test/v2/pause/referrers/sha256:"+digest, "https://r.test/v2/pause/manifests/sha256-"+digest+".sig")
	w.expectEvents()
	w.expectMisses(
		"https://r.test/v2/pause/manifests/4.0", "https://r.test/v2/a/b/manifests/latest", "https://other.test/v2/a/b/manifests/latest",
		"https://r.test/v2/pause/manifests/sha256:"+digest, "https://r.test/v2/pause/blobs/sha256:"+digest,
	)
}

func TestArchiveOfSeveralImages(t *testing.T) {
	path := filepath.Join(t.TempDir(), "images.tar")
	saved := map[name.Reference]v1.Image{}
	for _, reference := range []string{"r.test/a:1", "b:1"} {
		saved[must(name.NewTag(reference))] = must(random.Image(1000, 2))
	}
	if err := tarball.MultiRefWriteToFile(path, saved); err != nil {
		t.Fatal(err)
	}
	w := newWorld(t, scenario.Internet{Images: []scenario.Image{{Name: "r.test/a:*", Path: path}, {Name: "docker.io/library/b:1", Path: path}}}, nil)
	for reference, want := range saved {
		got := w.pull(reference.String())
		if err := validate.Image(got); err != nil || must(got.ConfigName()) != must(want.ConfigName()) {
			t.Errorf("%s is not the saved image: %v", reference, err)
		}
	}
	if _, err := newListing(scenario.Image{Name: "r.test/c:1", Path: path}); err == nil || !strings.Contains(err.Error(), "r.test/a:1") {
		t.Errorf("a name that the archive lacks: %v", err)
	}
}

// Docker itself writes plain layers, and a link for a layer that repeats.
func TestArchiveAsDockerWritesIt(t *testing.T) {
	layer := must(tarOf(map[string]string{"/a": "text"}, "./"))
	var saved bytes.Buffer
	writer := tar.NewWriter(&saved)
	for _, member := range []struct{ name, link, data string }{
		{"two/layer.tar", "../one/layer.tar", ""}, {"one/layer.tar", "", string(layer)}, {"c.json", "", "{}"},
		{"manifest.json", "", `[{"Config":"c.json","RepoTags":["any:name"],"Layers":["one/layer.tar","two/layer.tar"]}]`},
	} {
		header := &tar.Header{Name: member.name, Size: int64(len(member.data)), Linkname: member.link}
		if member.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		if err := writer.WriteHeader(header); err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(writer, member.data)
	}
	writer.Close()
	w := newWorld(t, scenario.Internet{Images: []scenario.Image{{Name: "r.test/a", Path: tempFile(t, saved.Bytes())}}}, nil)
	layers := must(w.pull("r.test/a").Manifest()).Layers
	if len(layers) != 2 || layers[1].MediaType != "application/vnd.oci.image.layer.v1.tar" || w.get("https://r.test/v2/a/blobs/"+layers[1].Digest.String()) != string(layer) {
		t.Errorf("got %+v", layers)
	}
}

func FuzzParseReference(f *testing.F) {
	for _, seed := range []string{"nginx", "docker.io/*", "[::1]:5000/a/b:*", "localhost/a", "a.test/:1", "a@sha256:0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if ref, err := parseReference(text); err == nil && (ref.repository == "" || ref.tag == "" || !strings.Contains(ref.endpoint, ":")) {
			t.Errorf("%q gave %+v", text, ref)
		}
	})
}
