package internet

import (
	"bytes"
	"encoding/json"
	"net/http"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// image is ready to be pulled.
type image struct {
	manifest []byte
	digest   string
	blobs    map[string]blob // by digest
}

// blob is in memory, or is a part of the file at path.
type blob struct {
	v1.Descriptor
	data   []byte
	path   string
	offset int64
}

func memoryBlob(mediaType types.MediaType, data []byte) blob {
	digest, size, _ := v1.SHA256(bytes.NewReader(data)) // Reading from memory cannot fail.
	return blob{Descriptor: v1.Descriptor{MediaType: mediaType, Digest: digest, Size: size}, data: data}
}

func (b blob) handler() (http.Handler, error) {
	if b.path != "" {
		return fromDisk(b.path, b.offset, b.Size)
	}
	return fromMemory(b.data), nil
}

func newImage(config []byte, layers []blob) (*image, error) {
	configBlob := memoryBlob(types.OCIConfigJSON, config)
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: configBlob.Descriptor, Layers: []v1.Descriptor{}}
	img := &image{blobs: map[string]blob{configBlob.Digest.String(): configBlob}}
	for _, layer := range layers {
		manifest.Layers = append(manifest.Layers, layer.Descriptor)
		img.blobs[layer.Digest.String()] = layer
	}
	var err error
	img.manifest, err = json.Marshal(manifest)
	img.digest = memoryBlob(manifest.MediaType, img.manifest).Digest.String()
	return img, err
}

// generateImage makes an image that can be pulled and unpacked, but has nothing to run. Its
// layer holds its name, so that a runtime that has pulled another one still has to fetch it.
func generateImage(name string) (*image, error) {
	layer, err := tarOf(map[string]string{"/proxygate-image": name + "\n"}, "./")
	if err != nil {
		return nil, err
	}
	config, err := json.Marshal(v1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH, // This code runs in the gateway, on the nodes' engine.
		Created:      v1.Time{Time: builtAt},
		RootFS:       v1.RootFS{Type: "layers", DiffIDs: []v1.Hash{memoryBlob(types.OCIUncompressedLayer, layer).Digest}},
	})
	if err != nil {
		return nil, err
	}
	return newImage(config, []blob{memoryBlob(types.OCILayer, gzipped(layer))})
}
