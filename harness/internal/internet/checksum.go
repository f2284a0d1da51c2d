package internet

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
)

var checksumAlgorithms = map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

// checksums answers with a line for each file at target, a URL that is relative to at and may hold * in its
// last part. In the line, {name} and an algorithm's name in braces are replaced. It returns nil, nil if there is no such file.
func (list files) checksums(at address, target, line string) (http.Handler, error) {
	resolved, err := at.url.Parse(target)
	if err != nil {
		return nil, err
	}
	wanted, err := parseAddress(resolved.String())
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	for _, name := range list.namesLike(path.Base(wanted.path)) {
		one := wanted
		one.path = path.Join(path.Dir(wanted.path), name)
		f, found := list.lookup(one)
		if !found || f.Redirect != "" || f.KeyOf != "" || f.ChecksumOf != "" {
			continue
		}
		text := strings.TrimSuffix(cmp.Or(line, "{sha256}  {name}"), "\n")
		for algorithm, newHash := range checksumAlgorithms {
			if placeholder := "{" + algorithm + "}"; strings.Contains(text, placeholder) {
				sum := newHash()
				if err := f.writeTo(sum); err != nil {
					return nil, err
				}
				text = strings.ReplaceAll(text, placeholder, hex.EncodeToString(sum.Sum(nil)))
			}
		}
		out.WriteString(strings.ReplaceAll(text, "{name}", name) + "\n")
	}
	if out.Len() == 0 {
		return nil, nil
	}
	return fromMemory([]byte(out.String())), nil
}

// namesLike lists the last parts of the files' URLs, and the names within their folders, that a glob matches.
func (list files) namesLike(pattern string) (names []string) {
	if !strings.Contains(pattern, "*") {
		return []string{pattern}
	}
	for _, f := range list {
		names = append(names, path.Base(f.at.path))
		if f.isFolder {
			_ = filepath.WalkDir(f.Path, func(name string, _ os.DirEntry, _ error) error { // What cannot be read is not served either.
				names = append(names, filepath.Base(name))
				return nil
			})
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return strings.Contains(name, "*") || !glob.Match(pattern, name) })
}

func (f file) writeTo(w io.Writer) error {
	if f.Path == "" {
		_, err := io.WriteString(w, f.Text)
		return err
	}
	content, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return err
}

// These match the names that releases give the checksum of one file, and the list for a folder.
var (
	checksumOfOne = regexp.MustCompile(`^(.+)\.(md5|sha1|sha256|sha512)(sum)?$`)
	checksumList  = regexp.MustCompile(`(?i)(?:^|[-_.])(?:(md5|sha1|sha256|sha512)sums?|checksums?)(?:[-_][^.]*)?(?:\.txt)?$`)
)

// standInChecksums serves the checksums of stand-ins where releases usually have them. It comes before
// the mirror, whose checksums are those of the real programs.
type standInChecksums struct {
	standIns files
	// listed are the scenario's own files, which win.
	listed files
}

func (s standInChecksums) find(at address, _ *http.Request) (http.Handler, error) {
	if _, listed := s.listed.lookup(at); listed {
		return nil, nil
	}
	name := path.Base(at.path)
	if match := checksumOfOne.FindStringSubmatch(name); match != nil {
		line := "{" + match[2] + "}"
		if match[3] != "" {
			line += "  {name}"
		}
		return s.standIns.checksums(at, "./"+url.PathEscape(match[1]), line)
	}
	if match := checksumList.FindStringSubmatch(name); match != nil {
		return s.standIns.checksums(at, "*", "{"+strings.ToLower(cmp.Or(match[1], "sha256"))+"}  {name}")
	}
	return nil, nil
}
