package kubespray

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/scenario"
)

// spareHost serves the downloads whose own host takes Ansible to work out.
const spareHost = "https://downloads.example.test"

var (
	// packed matches the name of an archive, and generated the kinds that the fake internet can make.
	packed    = regexp.MustCompile(`\.(zip|tar|tgz|txz|tbz2?|tar\.\w+)(\?.*)?$`)
	generated = regexp.MustCompile(`\.(zip|tar|tgz|txz|tar\.(gz|xz|zst))(\?.*)?$`)
	manifest  = regexp.MustCompile(`\.(ya?ml|json)$`)
	notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// download is an entry of Kubespray's variable downloads, with its templates unexpanded.
type download = map[string]any

// readDownloads copies the checkout's downloads, without their checksums: no stand-in has the real program's.
// Without one Ansible also asks for a file that it has already, so an upgrade makes its requests as if to a new version.
func readDownloads(vars variables) (map[string]download, error) {
	all, _ := vars["downloads"].(map[string]any)
	entries := map[string]download{}
	for name, value := range all {
		if entry, ok := value.(download); ok {
			entries[name] = maps.Clone(entry)
			for _, key := range []string{"checksum", "sha256"} {
				if _, has := entry[key]; has {
					entries[name][key] = ""
				}
			}
		}
	}
	if entries["kubeadm"]["url"] == nil {
		return nil, fmt.Errorf("%w: its defaults have no downloads.kubeadm.url, so the %s depth cannot tell what to serve", ErrUnfit, Offline)
	}
	return entries, nil
}

// serveDownloads serves the profile's stand-ins at the checkout's URLs, and a generic one for each further entry of downloads.
func (g *gate) serveDownloads() error {
	vars := g.variables()
	entries, err := readDownloads(vars)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(entries))
	// In the profile's templates, a download's url is where its content is served.
	located, addresses := map[string]any{}, map[string]string{}
	var redirects []scenario.File
	for _, name := range names {
		located[name] = entries[name]
		if _, isFile := entries[name]["url"].(string); !isFile {
			continue
		}
		address, err := g.addressOf(name, entries[name], vars)
		if err != nil {
			return err
		}
		if isArchive(entries[name], address, vars) && !generated.MatchString(address) {
			// The fake internet packs a stand-in by the end of its URL.
			u, _ := url.Parse(address)
			redirect := scenario.File{URL: address, Redirect: fmt.Sprintf("%s://%s/stand-ins/%s.tar.gz", u.Scheme, u.Host, name)}
			redirects, address = append(redirects, redirect), redirect.Redirect
		}
		if g.tree.needsChecksums() {
			entries[name]["sha256"] = fmt.Sprintf("{{ lab_sha256['%s'] }}", address)
		}
		addresses[name], located[name] = address, filled(download{"url": address}, entries[name])
	}
	if err := g.expandInternet(vars.overriddenBy(variables{"downloads": located})); err != nil {
		return err
	}
	g.sc.Internet.Files = append(g.sc.Internet.Files, redirects...)
	for _, name := range names {
		if address := addresses[name]; address != "" && !g.serves(address) {
			g.serveGeneric(name, address)
		}
		if repository, isImage := entries[name]["repo"].(string); isImage {
			g.serveRegistry(vars.expand(repository))
		}
	}
	return g.setDownloads(entries)
}

// needsChecksums reports whether the download task turns an empty checksum into an invalid one, as it did until 2020.
func (c *checkout) needsChecksums() bool {
	task, _ := fs.ReadFile(c.files, "roles/download/tasks/download_file.yml")
	return bytes.Contains(task, []byte("if download.sha256 or omit"))
}

// addressOf gives a glob for a download's URL.
func (g *gate) addressOf(name string, entry download, vars variables) (string, error) {
	template, _ := entry["url"].(string)
	if address := vars.expand(template); namesItsHost(address) {
		return address, nil
	} else if namesItsHost(g.tree.defaults.expand(template)) {
		// The route to the user's own mirror is what they want tested, so another host will not do.
		return "", fmt.Errorf("the download %s: cannot tell the host of %q without Ansible: give the URL's variable a plain value with -e", name, address)
	}
	dest, _ := entry["dest"].(string)
	address := fmt.Sprintf("%s/%s%s", spareHost, name, generated.FindString(vars.expand(dest)))
	entry["url"] = address
	g.note("The download %s comes from %s, since its own host takes Ansible to work out.", name, spareHost)
	return address, nil
}

func namesItsHost(pattern string) bool {
	u, err := url.Parse(pattern)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && !strings.Contains(u.Host, "*")
}

func isArchive(entry download, address string, vars variables) bool {
	dest, _ := entry["dest"].(string)
	return entry["unarchive"] == true || packed.MatchString(address) || packed.MatchString(vars.expand(dest))
}

func (g *gate) serves(address string) bool {
	return slices.ContainsFunc(g.sc.Internet.Files, func(f scenario.File) bool { return f.URL == address }) ||
		slices.ContainsFunc(g.sc.Internet.StandIns, func(s scenario.StandIn) bool { return slices.Contains(s.URL, address) })
}

// serveGeneric serves an empty manifest, or a program that does nothing and is named after the download.
func (g *gate) serveGeneric(name, address string) {
	in := &g.sc.Internet
	if manifest.MatchString(address) {
		in.Files = append(in.Files, scenario.File{URL: address, Text: "{}\n"})
		return
	}
	standIn := scenario.StandIn{Name: strings.Trim(notInName.ReplaceAllString(name, "-"), "-"), URL: []string{address}, Answers: []scenario.Answer{{}}}
	for standIn.Name == "" || slices.ContainsFunc(in.StandIns, func(s scenario.StandIn) bool { return s.Name == standIn.Name }) {
		standIn.Name = strings.TrimPrefix(standIn.Name+"-download", "-")
	}
	if generated.MatchString(address) && standIn.Name != name {
		standIn.File = name
	}
	in.StandIns = append(in.StandIns, standIn)
}

// serveRegistry serves every image at a repository's host.
func (g *gate) serveRegistry(repository string) {
	host, _, hasPath := strings.Cut(repository, "/")
	if strings.Contains(host, "*") {
		return
	}
	if !hasPath || !strings.ContainsAny(host, ".:") {
		host = "docker.io"
	}
	g.sc.Internet.Images = append(g.sc.Internet.Images, scenario.Image{Name: path.Join(host, "*")})
}

// setDownloads hands the entries to Ansible, with those turned off that the profile skips.
func (g *gate) setDownloads(entries map[string]download) error {
	named, err := g.tree.namedDownloads()
	if err != nil {
		return err
	}
	all := map[string]any{}
	for name, entry := range entries {
		skipped := slices.ContainsFunc(g.profile.Gate.SkipDownloads, func(pattern string) bool { return glob.Match(pattern, name) })
		if skipped && name == "kubeadm" {
			// A control plane node fetches it before the loop, but only if it is enabled. The other nodes need the loop.
			if groups := strings.Join(texts(entry["groups"]), "', '"); !strings.Contains(groups, "{") {
				entry["groups"] = fmt.Sprintf("{{ [] if '%s' in group_names else ['%s'] }}", g.tree.groups.controlPlane, groups)
			}
		} else if skipped || g.profile.Gate.SkipImages && entry["url"] == nil {
			entry["enabled"] = false
			// An older Ansible expands all entries at every use of one, which costs minutes.
			if fittingRelease(g.tree.minimum).core < newTemplating && !slices.Contains(named, name) {
				continue
			}
		}
		all[name] = entry
	}
	g.sc.Ansible.Vars["downloads"] = all
	if _, own := g.userVars.defines("downloads"); own {
		g.Vars = filled(scenario.Vars{"downloads": all}, g.Vars)
	}
	return nil
}
