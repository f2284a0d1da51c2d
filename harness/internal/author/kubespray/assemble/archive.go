package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// file is a copy of a local file, a symbolic link, or else a text.
type file struct{ from, link, text string }

// files are an archive's contents, by relative path.
type files map[string]file

func hashOf(data []byte) v1.Hash {
	return v1.Hash{Algorithm: "sha256", Hex: fmt.Sprintf("%x", sha256.Sum256(data))}
}

// pack makes a gzipped tar archive, and gives the hash that it has unzipped.
func (contents files) pack() ([]byte, v1.Hash, error) {
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is valid.
	plain := sha256.New()
	archive := tar.NewWriter(io.MultiWriter(zipped, plain))
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		f := contents[name]
		data := []byte(f.text)
		if f.from != "" {
			var err error
			if data, err = os.ReadFile(f.from); err != nil {
				return nil, v1.Hash{}, err
			}
		}
		header := &tar.Header{Name: name, Mode: 0o755, Size: int64(len(data)), Uname: "root", Gname: "root"}
		if f.link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, f.link
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, v1.Hash{}, err
		}
		if _, err := archive.Write(data); err != nil {
			return nil, v1.Hash{}, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, v1.Hash{}, err
	}
	err := zipped.Close()
	return packed.Bytes(), v1.Hash{Algorithm: "sha256", Hex: fmt.Sprintf("%x", plain.Sum(nil))}, err
}

// put stores a download and returns its checksum.
func (a *assembler) put(url string, data []byte) (string, error) {
	return hashOf(data).Hex, a.mirror.Put(url, http.Header{"Content-Type": {"application/octet-stream"}}, bytes.NewReader(data))
}

func (a *assembler) putFile(url, path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return a.put(url, data)
}

func (a *assembler) putArchive(url string, contents files) (string, error) {
	data, _, err := contents.pack()
	if err != nil {
		return "", err
	}
	return a.put(url, data)
}

// putImage stores what a registry would answer to a pull of an image with these files and their libraries.
func (a *assembler) putImage(host, repository, tag string, contents files, entrypoint ...string) error {
	for _, f := range slices.Collect(maps.Values(contents)) {
		if err := a.addLibraries(contents, f.from); err != nil {
			return fmt.Errorf("the image %s: %w", repository, err)
		}
	}
	contents["tmp/.keep"] = file{}
	layer, diffID, err := contents.pack()
	if err != nil {
		return err
	}
	config, err := json.Marshal(v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers", DiffIDs: []v1.Hash{diffID}},
		Config: v1.Config{Entrypoint: entrypoint, Env: []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin"}},
	})
	if err != nil {
		return err
	}
	configBlob := v1.Descriptor{MediaType: types.OCIConfigJSON, Size: int64(len(config)), Digest: hashOf(config)}
	layerBlob := v1.Descriptor{MediaType: types.OCILayer, Size: int64(len(layer)), Digest: hashOf(layer)}
	manifest, err := json.Marshal(v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: configBlob, Layers: []v1.Descriptor{layerBlob}})
	if err != nil {
		return err
	}
	digest := hashOf(manifest).String()
	for _, answer := range []struct {
		path, digest string
		mediaType    types.MediaType
		body         []byte
	}{
		{"blobs/" + layerBlob.Digest.String(), layerBlob.Digest.String(), "application/octet-stream", layer},
		{"blobs/" + configBlob.Digest.String(), configBlob.Digest.String(), "application/octet-stream", config},
		{"manifests/" + digest, digest, types.OCIManifestSchema1, manifest},
		{"manifests/" + tag, digest, types.OCIManifestSchema1, manifest},
	} {
		header := http.Header{"Content-Type": {string(answer.mediaType)}, "Docker-Content-Digest": {answer.digest}}
		if err := a.mirror.Put(fmt.Sprintf("https://%s/v2/%s/%s", host, repository, answer.path), header, bytes.NewReader(answer.body)); err != nil {
			return err
		}
	}
	return nil
}

// addLibraries adds Debian's loader and libraries for a program, and those that they need.
func (a *assembler) addLibraries(contents files, program string) error {
	if program == "" {
		return nil
	}
	needed, err := neededBy(program)
	if err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	for _, name := range needed {
		found, _ := filepath.Glob(filepath.Join(a.debian, "usr/lib/*-linux-gnu", filepath.Base(name)))
		if len(found) == 0 {
			return fmt.Errorf("%s needs %s, which Debian's packages lack", filepath.Base(program), name)
		}
		place := strings.TrimPrefix(found[0], a.debian+"/")
		if filepath.IsAbs(name) {
			place = name[1:]
		}
		if _, have := contents[place]; have {
			continue
		}
		contents[place] = file{from: found[0]}
		if err := a.addLibraries(contents, found[0]); err != nil {
			return err
		}
	}
	return nil
}

// neededBy lists a program's libraries by name, and its loader by path.
func neededBy(program string) ([]string, error) {
	binary, err := elf.Open(program)
	if err != nil {
		return nil, err
	}
	defer binary.Close()
	// conda's patchelf leaves a null section that claims to be the dynamic one.
	if len(binary.Sections) > 0 {
		binary.Sections[0].Type = elf.SHT_NULL
	}
	needed, err := binary.ImportedLibraries()
	section := binary.Section(".interp")
	if err != nil || section == nil {
		return needed, err
	}
	loader, err := section.Data()
	return append(needed, strings.TrimRight(string(loader), "\x00")), err
}
