package internet

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/rpmpack"

	"github.com/proxygate/proxygate/harness/scenario"
)

// rpmRepository is what createrepo would write for generated, signed, noarch packages.
type rpmRepository struct {
	key      func() (*signingKey, error)
	packages []rpmPackage
	content  func() (map[string][]byte, error) // by path within the repository
}

type rpmPackage struct {
	name, version, release string
	epoch                  uint32
	files, scripts         map[string]string
	requires               rpmpack.Relations
}

// toRPMRelation turns "runc (>> 1.1)" into "runc > 1.1".
var toRPMRelation = strings.NewReplacer("(", "", ")", "", "<<", "<", ">>", ">")

func newRPMRepository(key func() (*signingKey, error)) *rpmRepository {
	r := &rpmRepository{key: key}
	r.content = sync.OnceValues(r.build)
	return r
}

func (r *rpmRepository) add(p scenario.Package) error {
	if p.Path != "" {
		return errors.New("an RPM repository holds only generated packages: give a name in place of the path, or use a mirror")
	}
	if err := checkGenerated(p); err != nil {
		return err
	}
	added := rpmPackage{name: p.Name, files: filesOf(p), scripts: p.Scripts}
	for _, needed := range p.Depends {
		if err := added.requires.Set(toRPMRelation.Replace(needed)); err != nil {
			return fmt.Errorf("%s: the dependency %q: %w", p.Name, needed, err)
		}
	}
	version := p.Version
	if epoch, rest, ok := strings.Cut(version, ":"); ok {
		n, _ := strconv.ParseUint(epoch, 10, 32) // checkGenerated allows only digits.
		added.epoch, version = uint32(n), rest
	}
	version, release, _ := strings.Cut(version, "-")
	if strings.Contains(release, "-") {
		return fmt.Errorf("%s: an RPM's version is [EPOCH:]VERSION[-RELEASE], and %q has two dashes", p.Name, p.Version)
	}
	added.version, added.release = version, cmp.Or(release, "1")
	if slices.ContainsFunc(r.packages, func(other rpmPackage) bool { return other.location() == added.location() }) {
		return fmt.Errorf("%s is given twice", path.Base(added.location()))
	}
	r.packages = append(r.packages, added)
	return nil
}

// find answers at any depth, since a baseurl usually goes on with $releasever and $basearch.
func (r *rpmRepository) find(within string) (http.Handler, error) {
	name, folder := path.Base(within), path.Base(path.Dir(within))
	switch {
	case within == "key.gpg" || within == "key.asc" || within == "gpg" || name == "repomd.xml.key":
		key, err := r.key()
		if err != nil {
			return nil, err
		}
		if within == "key.gpg" {
			return fromMemory(key.binary), nil
		}
		return fromMemory(key.armoured), nil
	case folder == "repodata" || folder == "Packages":
		content, err := r.content()
		if data, ok := content[folder+"/"+name]; ok || err != nil {
			return generated(data, err)
		}
	case name == ".treeinfo" || name == "treeinfo" || name == "media.repo" || folder == "media.1":
		return http.NotFoundHandler(), nil
	}
	return nil, nil
}

func (r *rpmRepository) build() (map[string][]byte, error) {
	key, err := r.key()
	if err != nil {
		return nil, err
	}
	content := map[string][]byte{}
	var primary, filelists bytes.Buffer
	fmt.Fprintf(&primary, `%s<metadata xmlns="http://linux.duke.edu/metadata/common" xmlns:rpm="http://linux.duke.edu/metadata/rpm" packages="%d">`, xml.Header, len(r.packages))
	fmt.Fprintf(&filelists, `%s<filelists xmlns="http://linux.duke.edu/metadata/filelists" packages="%d">`, xml.Header, len(r.packages))
	for _, p := range r.packages {
		data, err := p.build(key)
		if err != nil {
			return nil, fmt.Errorf("building %s: %w", p.location(), err)
		}
		content[p.location()] = data
		p.describe(&primary, &filelists, data)
	}
	primary.WriteString("</metadata>\n")
	filelists.WriteString("</filelists>\n")

	now := key.config.Now().Unix()
	repomd := fmt.Appendf(nil, `%s<repomd xmlns="http://linux.duke.edu/metadata/repo"><revision>%d</revision>`, xml.Header, now)
	list := func(kind string, plain []byte) {
		location, packed := "repodata/"+kind+".xml.gz", gzipped(plain)
		content[location] = packed
		repomd = fmt.Appendf(repomd, `
<data type="%s"><checksum type="sha256">%x</checksum><open-checksum type="sha256">%x</open-checksum>
<location href="%s"/><timestamp>%d</timestamp><size>%d</size><open-size>%d</open-size></data>`,
			kind, sha256.Sum256(packed), sha256.Sum256(plain), location, now, len(packed), len(plain))
	}
	list("primary", primary.Bytes())
	list("filelists", filelists.Bytes())
	repomd = append(repomd, "</repomd>\n"...)
	content["repodata/repomd.xml"] = repomd
	content["repodata/repomd.xml.asc"], err = key.signArmoured(repomd)
	return content, err
}

const rpmSummary = "Package generated for a proxygate scenario"

func (p rpmPackage) location() string {
	return fmt.Sprintf("Packages/%s-%s-%s.noarch.rpm", p.name, p.version, p.release)
}

func (p rpmPackage) build(key *signingKey) ([]byte, error) {
	rpm, err := rpmpack.NewRPM(rpmpack.RPMMetaData{
		Name: p.name, Version: p.version, Release: p.release, Epoch: cmp.Or(p.epoch, rpmpack.NoEpoch),
		Summary: rpmSummary, Description: rpmSummary, BuildTime: builtAt, Requires: p.requires,
		// What the library provides by itself has no epoch, and so meets no dependency that has one.
		Provides: rpmpack.Relations{{Name: p.name, Version: fmt.Sprintf("%d:%s-%s", p.epoch, p.version, p.release), Sense: rpmpack.SenseEqual}},
	})
	if err != nil {
		return nil, err
	}
	for name, content := range p.files {
		rpm.AddFile(rpmpack.RPMFile{
			Name: name, Body: []byte(content), Mode: uint(modeOf(content)), Owner: "root", Group: "root", MTime: uint32(builtAt.Unix()),
		})
	}
	rpm.AddPrein(p.scripts["preinst"])
	rpm.AddPostin(p.scripts["postinst"])
	rpm.AddPreun(p.scripts["prerm"])
	rpm.AddPostun(p.scripts["postrm"])
	rpm.SetPGPSigner(key.sign)
	var out bytes.Buffer
	err = rpm.Write(&out)
	return out.Bytes(), err
}

// describe adds the package to both indexes. Only its files' names can need escaping.
func (p rpmPackage) describe(primary, filelists *bytes.Buffer, data []byte) {
	var files bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		files.WriteString("<file>")
		xml.Escape(&files, []byte(name))
		files.WriteString("</file>")
	}
	sum := sha256.Sum256(data)
	version := fmt.Sprintf(`epoch="%d" ver="%s" rel="%s"`, p.epoch, p.version, p.release)
	fmt.Fprintf(primary, `
<package type="rpm"><name>%[1]s</name><arch>noarch</arch><version %[2]s/><checksum type="sha256" pkgid="YES">%[3]x</checksum>
<summary>%[4]s</summary><description>%[4]s</description><time file="%[5]d" build="%[5]d"/><size package="%[6]d"/><location href="%[7]s"/>
<format><rpm:provides><rpm:entry name="%[1]s" flags="EQ" %[2]s/></rpm:provides>%[9]s%[8]s</format></package>`,
		p.name, version, sum, rpmSummary, builtAt.Unix(), len(data), p.location(), &files, p.requirements())
	fmt.Fprintf(filelists, `
<package pkgid="%x" name="%s" arch="noarch"><version %s/>%s</package>`, sum, p.name, version, &files)
}

// requirements is the package's dependencies as the primary index has them.
func (p rpmPackage) requirements() string {
	flags := map[string]string{"<": "LT", "<=": "LE", "=": "EQ", ">=": "GE", ">": "GT"}
	var entries string
	for _, needed := range p.requires {
		var constraint string
		if needed.Version != "" {
			epoch, version, hasEpoch := strings.Cut(needed.Version, ":")
			if !hasEpoch {
				epoch, version = "0", needed.Version
			}
			version, release, hasRelease := strings.Cut(version, "-")
			constraint = fmt.Sprintf(` flags="%s" epoch="%s" ver="%s"`, flags[needed.Sense.String()], epoch, version)
			if hasRelease {
				constraint += fmt.Sprintf(` rel="%s"`, release)
			}
		}
		entries += fmt.Sprintf(`<rpm:entry name="%s"%s/>`, needed.Name, constraint)
	}
	return "<rpm:requires>" + entries + "</rpm:requires>"
}
