package internet

import (
	"slices"

	"github.com/proxygate/proxygate/harness/scenario"
)

// RewritePaths returns a copy of content in which each local file that New would
// read has the path that rewrite gives. The lab copies those files to the gateway.
func RewritePaths(content scenario.Internet, rewrite func(path string) string) scenario.Internet {
	content.Files, content.Images, content.Packages = slices.Clone(content.Files), slices.Clone(content.Images), slices.Clone(content.Packages)
	apply := func(path *string) {
		if *path != "" {
			*path = rewrite(*path)
		}
	}
	for i := range content.Files {
		apply(&content.Files[i].Path)
	}
	for i := range content.Images {
		apply(&content.Images[i].Path)
	}
	for i := range content.Packages {
		apply(&content.Packages[i].Path)
	}
	return content
}
