package internet

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/proxygate/proxygate/fakeproxy/glob"
)

const maxImageJSON = 16 << 20

// archive is one image in a file that docker save wrote. Its layers are served
// straight from that file, since compressing them would take longer than the pull does.
type archive struct {
	path   string
	config []byte
	layers []span
}

type span struct{ offset, size int64 }

// openArchive reads only the archive's table of contents.
func openArchive(file string, want reference) (*archive, error) {
	if err := checkFile(file); err != nil {
		return nil, err
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	members, err := tarMembers(f)
	if err != nil {
		return nil, fmt.Errorf("not an uncompressed archive from docker save: %w", err)
	}
	locate := func(name string) (span, error) {
		s, ok := members[path.Clean(name)]
		if !ok {
			return s, fmt.Errorf("not a whole archive from docker save: it has no %s", name)
		}
		return s, nil
	}
	read := func(name string) ([]byte, error) {
		s, err := locate(name)
		if err != nil {
			return nil, err
		}
		return io.ReadAll(io.NewSectionReader(f, s.offset, min(s.size, maxImageJSON)))
	}
	data, err := read("manifest.json")
	if err != nil {
		return nil, err
	}
	var manifest tarball.Manifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, fmt.Errorf("manifest.json: %w", err)
	}
	chosen, err := chooseImage(manifest, want)
	if err != nil {
		return nil, err
	}
	a := &archive{path: file}
	if a.config, err = read(chosen.Config); err != nil {
		return nil, err
	}
	for _, name := range chosen.Layers {
		layer, err := locate(name)
		if err != nil {
			return nil, err
		}
		a.layers = append(a.layers, layer)
	}
	return a, nil
}

func tarMembers(f io.ReadSeeker) (map[string]span, error) {
	members, links := map[string]span{}, map[string]string{}
	reader := tar.NewReader(f)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		name := path.Clean(header.Name)
		switch header.Typeflag {
		case tar.TypeReg:
			offset, err := f.Seek(0, io.SeekCurrent)
			if err != nil {
				return nil, err
			}
			members[name] = span{offset, header.Size}
		case tar.TypeSymlink: // A layer that occurs twice is stored once.
			links[name] = path.Join(path.Dir(name), header.Linkname)
		case tar.TypeLink:
			links[name] = path.Clean(header.Linkname)
		}
	}
	for name, target := range links {
		if s, ok := members[target]; ok {
			members[name] = s
		}
	}
	return members, nil
}

// chooseImage takes the only image whatever it is called, and else the first that has the wanted name.
func chooseImage(manifest tarball.Manifest, want reference) (tarball.Descriptor, error) {
	var names []string
	for _, candidate := range manifest {
		if len(manifest) == 1 || slices.ContainsFunc(candidate.RepoTags, func(name string) bool {
			has, err := parseReference(name)
			return err == nil && has.endpoint == want.endpoint && glob.Match(want.repository, has.repository) && glob.Match(want.tag, has.tag)
		}) {
			return candidate, nil
		}
		names = append(names, candidate.RepoTags...)
	}
	return tarball.Descriptor{}, fmt.Errorf("it holds %d images %q, and none has that name", len(manifest), names)
}

func (a *archive) image() (*image, error) {
	f, err := os.Open(a.path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var layers []blob
	for _, s := range a.layers {
		layer := blob{path: a.path, offset: s.offset}
		if layer.Digest, layer.Size, err = v1.SHA256(io.NewSectionReader(f, s.offset, s.size)); err != nil {
			return nil, err
		}
		magic, err := io.ReadAll(io.NewSectionReader(f, s.offset, min(s.size, 4)))
		switch {
		case err != nil:
			return nil, err
		case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
			layer.MediaType = types.OCILayer
		case bytes.Equal(magic, []byte("\x28\xb5\x2f\xfd")):
			layer.MediaType = types.OCILayerZStd
		default:
			layer.MediaType = types.OCIUncompressedLayer
		}
		layers = append(layers, layer)
	}
	return newImage(a.config, layers)
}
