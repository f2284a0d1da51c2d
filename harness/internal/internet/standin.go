package internet

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/proxygate/proxygate/harness/internal/wire/launcher"
	"github.com/proxygate/proxygate/harness/scenario"
)

// withStandIns returns the packages with the stand-ins that they install among their files.
func withStandIns(packages []scenario.Package, standIns []scenario.StandIn) []scenario.Package {
	packages = slices.Clone(packages)
	for i, p := range packages {
		packages[i].Files = map[string]string{}
		maps.Copy(packages[i].Files, p.Files)
		for _, s := range standIns {
			if s.Package != "" && s.Package == p.Name {
				packages[i].Files[launcher.Path(s)] = launcher.Of(s)
			}
		}
	}
	return packages
}

// standInFiles returns a file for each URL that a stand-in has.
func standInFiles(standIns []scenario.StandIn) (list []scenario.File, err error) {
	var urls []string
	byURL := map[string][]scenario.StandIn{}
	for _, s := range standIns {
		for _, url := range s.URL {
			if byURL[url] == nil {
				urls = append(urls, url)
			}
			byURL[url] = append(byURL[url], s)
		}
	}
	for _, url := range urls {
		data, problem := download(url, byURL[url])
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("internet.stand_ins: %s: %w", url, problem))
		}
		list = append(list, scenario.File{URL: url, Text: string(data)})
	}
	return list, err
}

// packaging matches the end of a URL that says how a program is packed, and any query after it.
var packaging = regexp.MustCompile(`\.(zip|tar|tgz|txz|(?:tar\.)?(?:gz|xz|zst|bz2))(?:\?.*)?$`)

// download is what a client gets at a URL: one program, or an archive of several.
func download(url string, standIns []scenario.StandIn) ([]byte, error) {
	var suffix string
	if match := packaging.FindStringSubmatch(url); match != nil {
		suffix = strings.NewReplacer("tgz", "tar.gz", "txz", "tar.xz").Replace(match[1])
	}
	members := map[string]string{}
	for _, s := range standIns {
		for name, text := range s.Beside {
			members[path.Join("/", name)] = text
		}
		members[path.Join("/", cmp.Or(s.File, s.Name))] = launcher.Of(s)
	}
	switch compression, isTar := strings.CutPrefix(suffix, "tar"); {
	case suffix == "zip":
		return zipOf(members)
	case isTar:
		archive, err := tarOf(members, "")
		if err != nil {
			return nil, err
		}
		return compress(archive, strings.TrimPrefix(compression, "."))
	case len(standIns) > 1 || len(standIns[0].Beside) > 0:
		return nil, errors.New("only an archive can hold several files, and this URL does not end like one, such as .tar.gz or .zip")
	}
	return compress([]byte(launcher.Of(standIns[0])), suffix)
}

func compress(data []byte, format string) (_ []byte, err error) {
	var out bytes.Buffer
	var w io.WriteCloser
	switch format {
	case "":
		return data, nil
	case "gz":
		return gzipped(data), nil
	case "xz":
		w, err = xz.NewWriter(&out)
	case "zst":
		w, err = zstd.NewWriter(&out)
	case "bz2":
		w, err = bzip2.NewWriter(&out, nil)
	}
	if err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

// zipOf archives files, given by absolute path.
func zipOf(files map[string]string) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name[1:], Modified: builtAt}
		header.SetMode(modeOf(files[name]))
		w, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := io.WriteString(w, files[name]); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
