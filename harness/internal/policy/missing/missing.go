// Package missing works out, from a URL that the fake internet lacked, the entries of a scenario that would serve it.
package missing

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

var (
	manifest  = regexp.MustCompile(`^/v2/(.+)/manifests/([^/]+)$`)
	aptIndex  = regexp.MustCompile(`^(.*?)(/dists/.+|/\.)?/(InRelease|Release|Release\.gpg|Packages(\.\w+)?)$`)
	rpmIndex  = regexp.MustCompile(`^(.*)/repodata/`)
	key       = regexp.MustCompile(`(?i)(\.(gpg|asc|key|pgp)|/(gpg|gpgkey|key)|gpg-key[^/]*)$`)
	checksum  = regexp.MustCompile(`(?i)^(.+)\.(sha(?:1|256|512)|md5)(?:sum)?(?:\.txt)?$`)
	checksums = regexp.MustCompile(`(?i)(sha(?:1|256|512)|md5|check)sums?[^/]*$`)
	archive   = regexp.MustCompile(`\.(tar(\.\w+)?|tgz|zip)$`)
	// unmakeable matches what only its real maker can give: a signature, a package file, a blob, a git repository.
	unmakeable = regexp.MustCompile(`(?i)(\.(tar(\.\w+)?|tgz|zip|txt)|sums)\.(asc|gpg)$|\.(sig|deb|rpm|whl|jar)$|^/v2/.+/blobs/|/info/refs$`)
	document   = regexp.MustCompile(`\.(ya?ml|json|txt|conf|cfg|toml|ini|list|repo|service|socket|xml|html?|md|pem|crt)$`)
	latest     = regexp.MustCompile(`(?i)(^|[/._-])(latest|stable|version)(-[\d.]+)?(\.txt)?$`)
	version    = regexp.MustCompile(`v?\d+\.\d+(\.\d+)?`)
	// decoration is what follows a program's name in the name of its download.
	decoration = regexp.MustCompile(`(?i)[-_.](v?\d|linux|amd64|arm64|x86|aarch64).*$`)
	installer  = regexp.MustCompile(`(?i)\.(ba)?sh$|^/?$|/(install|setup|get)[^/.]*/?$`)
	notInName  = regexp.MustCompile(`[^a-z0-9._+-]+`)
)

// Add adds to in what serves a URL, unless in has that already. It reports false if only the real thing will do.
func Add(in *scenario.Internet, address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || unmakeable.MatchString(u.Path) {
		return false
	}
	origin := u.Scheme + "://" + u.Host
	address = origin + u.EscapedPath()
	switch image, apt, rpm := manifest.FindStringSubmatch(u.Path), aptIndex.FindStringSubmatch(u.Path), rpmIndex.FindStringSubmatch(u.Path); {
	case image != nil && strings.Contains(image[2], ":"):
		return false // a generated image cannot have a given digest
	case image != nil:
		addImage(in, u.Host, image[1]+":"+image[2])
	case strings.TrimSuffix(u.Path, "/") == "/v2" || u.Path == "/v1/_ping":
		addImage(in, u.Host, "*")
	case apt != nil:
		AddRepository(in, origin+apt[1], "")
	case rpm != nil:
		AddRepository(in, origin+rpm[1], "rpm")
	case key.MatchString(u.Path):
		AddKey(in, address)
	case checksum.MatchString(u.Path):
		parts := checksum.FindStringSubmatch(address)
		addFile(in, scenario.File{URL: address, ChecksumOf: path.Base(parts[1]), Text: "{" + strings.ToLower(parts[2]) + "}"})
		return Add(in, parts[1])
	case checksums.MatchString(u.Path):
		addFile(in, Checksums(address, "*"))
	case latest.MatchString(u.Path) && strings.HasPrefix(u.Host, "api."):
		addFile(in, scenario.File{URL: address, Text: `{"tag_name": "v1.0.0"}`})
	case latest.MatchString(u.Path):
		addFile(in, scenario.File{URL: address, Text: "v1.0.0"})
	case document.MatchString(u.Path):
		addFile(in, scenario.File{URL: address, Text: cmp.Or(map[string]string{".json": "{}"}[path.Ext(u.Path)], "# placeholder")})
	default:
		addProgram(in, address, u)
	}
	return true
}

// Has reports whether a file or a stand-in has exactly this URL.
func Has(in *scenario.Internet, address string) bool {
	return slices.ContainsFunc(in.Files, func(f scenario.File) bool { return f.URL == address }) ||
		slices.ContainsFunc(in.StandIns, func(s scenario.StandIn) bool { return slices.Contains(s.URL, address) })
}

func addFile(in *scenario.Internet, file scenario.File) {
	if !Has(in, file.URL) {
		in.Files = append(in.Files, file)
	}
}

func addImage(in *scenario.Internet, host, name string) {
	prefix := strings.TrimPrefix(host, "registry-1.") + "/"
	if !slices.ContainsFunc(in.Images, func(i scenario.Image) bool {
		return i.Name == prefix+name || i.Name == prefix+"*" || name == "*" && strings.HasPrefix(i.Name, prefix)
	}) {
		in.Images = append(in.Images, scenario.Image{Name: prefix + name})
	}
}

// AddRepository adds an empty repository. format is as in a scenario.
func AddRepository(in *scenario.Internet, base, format string) {
	base = strings.TrimSuffix(base, "/")
	if !slices.ContainsFunc(in.Packages, func(p scenario.Package) bool { return p.Repository == base && p.Format == format }) {
		in.Packages = append(in.Packages, scenario.Package{Repository: base, Format: format})
	}
}

// AddKey adds the signing key of a repository on the same host, or else of a new one in the key's folder.
func AddKey(in *scenario.Internet, address string) {
	u, err := url.Parse(address)
	if err != nil {
		return
	}
	repository := address[:strings.LastIndex(address, "/")]
	if at := slices.IndexFunc(in.Packages, func(p scenario.Package) bool { return strings.Contains(p.Repository+"/", "//"+u.Host+"/") }); at >= 0 {
		repository = in.Packages[at].Repository
	} else {
		AddRepository(in, repository, "")
	}
	addFile(in, scenario.File{URL: address, KeyOf: repository})
}

// Checksums gives the entry for a list of the checksums of what is at the URL of.
func Checksums(address, of string) scenario.File {
	file := scenario.File{URL: address, ChecksumOf: of}
	if strings.Contains(strings.ToLower(path.Base(address)), "sha512") {
		file.Text = "{sha512}  {name}"
	}
	return file
}

// IsInstaller reports whether a stand-in's URL looks like that of a script that installs something else.
func IsInstaller(s scenario.StandIn) bool {
	return slices.ContainsFunc(s.URL, func(address string) bool {
		u, err := url.Parse(address)
		return err == nil && installer.MatchString(u.Path)
	})
}

func addProgram(in *scenario.Internet, address string, u *url.URL) {
	if Has(in, address) {
		return
	}
	name := decoration.ReplaceAllString(archive.ReplaceAllString(path.Base(u.Path), ""), "")
	program := scenario.StandIn{URL: []string{address}, Version: version.FindString(u.Path)}
	program.Name = cmp.Or(strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-._+"), "install")
	if IsInstaller(program) {
		program.Client, program.Version = "curl", ""
	} else if program.Version != "" {
		program.Version = program.Name + " " + program.Version
	}
	for slices.ContainsFunc(in.StandIns, func(s scenario.StandIn) bool { return s.Name == program.Name }) {
		program.File = cmp.Or(program.File, program.Name)
		program.Name += "-2"
	}
	in.StandIns = append(in.StandIns, program)
}

// ArchiveStem gives the name of the archive at a URL without its extension, and "" if the URL is not an archive's.
func ArchiveStem(address string) string {
	if !archive.MatchString(address) {
		return ""
	}
	return archive.ReplaceAllString(path.Base(address), "")
}
