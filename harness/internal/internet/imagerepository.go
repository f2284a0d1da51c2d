package internet

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/renameio/v2"
)

const (
	indexName = "Packages"
	// imagePool is the folder of the distribution's repository that has the packages of a node's image.
	imagePool = "pool/image/"
	// repackVersion is part of the name of a cached index. Raise it when repacking gives other bytes than before.
	repackVersion = 1
)

// ImageRepositories makes the packages that are installed in Debian-like images available as apt repositories.
// It runs on the host. It reads an image, not a running node, so a package that a step has removed can be installed again.
//
// Reading an image takes seconds, and most runs want only its index. So an image is read only on demand, and its index is cached.
// The zero value works once Export is set. It is safe for concurrent use.
type ImageRepositories struct {
	// Export returns the file system of an image as a tar archive.
	Export func(imageID string) (io.ReadCloser, error)
	// CacheDir is where indexes are kept between runs. Default: they are not kept.
	CacheDir string

	mu       sync.Mutex
	packages map[string]*installedPackages
	indexes  map[string][]byte
}

// Open returns a file of an image's repository: "Packages", or a file that this index lists.
func (r *ImageRepositories) Open(imageID, name string) (io.Reader, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.packages == nil {
		r.packages, r.indexes = map[string]*installedPackages{}, map[string][]byte{}
	}
	if name == indexName {
		index, err := r.index(imageID)
		return bytes.NewReader(index), err
	}
	packages, err := r.read(imageID)
	if err != nil {
		return nil, err
	}
	return packages.open(name)
}

func (r *ImageRepositories) index(imageID string) ([]byte, error) {
	if index, ok := r.indexes[imageID]; ok {
		return index, nil
	}
	cached := filepath.Join(r.CacheDir, fmt.Sprintf("%s.v%d", strings.TrimPrefix(imageID, "sha256:"), repackVersion))
	if r.CacheDir != "" {
		if index, err := os.ReadFile(cached); err == nil {
			return index, nil
		}
	}
	packages, err := r.read(imageID)
	if err != nil {
		return nil, err
	}
	index, err := packages.index()
	if err != nil {
		return nil, err
	}
	r.indexes[imageID] = index
	if r.CacheDir != "" && os.MkdirAll(r.CacheDir, 0o755) == nil {
		_ = renameio.WriteFile(cached, index, 0o644) // Without it the next run only takes longer.
	}
	return index, nil
}

func (r *ImageRepositories) read(imageID string) (*installedPackages, error) {
	if packages, ok := r.packages[imageID]; ok {
		return packages, nil
	}
	archive, err := r.Export(imageID)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	root, err := newRootFS(archive)
	if err != nil {
		return nil, fmt.Errorf("read the image's files: %w", err)
	}
	packages, err := readInstalled(root)
	if err != nil {
		_ = root.file.Close()
		return nil, err
	}
	r.packages[imageID] = packages
	return packages, nil
}

// Close frees the disk space that the images take.
func (r *ImageRepositories) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, packages := range r.packages {
		_ = packages.root.file.Close()
	}
	clear(r.packages)
}
