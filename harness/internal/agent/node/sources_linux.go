package node

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/internet"
)

// packageSources points the stock package sources of a built-in image at the distribution's repositories in the
// fake internet. As on a real machine, a package manager that was not given the proxy then dials an outside host.
func (p *provisioner) packageSources(node string) {
	if exists("/etc/apt") {
		release, err := os.ReadFile("/etc/os-release")
		p.errs = append(p.errs, err)
		// There is only this one file, so that an installer that overwrites it gets rid of the stock source.
		p.write("/etc/apt/sources.list", 0o644, aptSource(node, string(release)))
		others, _ := filepath.Glob("/etc/apt/sources.list.d/*")
		for _, other := range others {
			p.errs = append(p.errs, os.Remove(other))
		}
	}
	repoFiles, _ := filepath.Glob("/etc/yum.repos.d/*.repo")
	zypperFiles, _ := filepath.Glob("/etc/zypp/repos.d/*.repo")
	for _, file := range append(repoFiles, zypperFiles...) {
		stock, err := os.ReadFile(file)
		p.errs = append(p.errs, err)
		p.write(file, 0o644, dnfSources(string(stock)))
	}
}

// removePackages also ranks the distribution's versions of them below others, so that apt installs the scenario's own.
func (p *provisioner) removePackages(names []string) {
	if len(names) == 0 {
		return
	}
	if output, err := exec.Command("apt-get", append([]string{"purge", "--yes"}, names...)...).CombinedOutput(); err != nil {
		p.errs = append(p.errs, fmt.Errorf("remove %s: %w: %s", strings.Join(names, ", "), err, output))
	}
	p.write("/etc/apt/preferences.d/proxygate", 0o644,
		fmt.Sprintf("Package: %s\nPin: origin %s\nPin-Priority: 400\n", strings.Join(names, " "), internet.DistributionHost))
}

var (
	codenameLine = regexp.MustCompile(`(?m)^VERSION_CODENAME="?([a-z]+)`)
	repoHeading  = regexp.MustCompile(`(?m)^\[.+\]$`)
	// A value goes on in the indented lines that follow it.
	repoOrigin = regexp.MustCompile(`(?m)^(mirrorlist|metalink|baseurl|gpgcheck|repo_gpgcheck|gpgkey)\s*=.*(\n[ \t]+\S.*)*\n?`)
)

func aptSource(node, osRelease string) string {
	var codename string
	if match := codenameLine.FindStringSubmatch(osRelease); match != nil {
		codename = match[1]
	}
	return fmt.Sprintf("deb %s/%s %s main\n", internet.DistributionApt, node, cmp.Or(codename, "stable"))
}

// dnfSources changes where the repositories of a .repo file are. It keeps their ids and whether they are
// enabled, since installers turn stock repositories on and off by id.
func dnfSources(repoFile string) string {
	return repoHeading.ReplaceAllString(repoOrigin.ReplaceAllString(repoFile, ""), "$0\nbaseurl="+internet.DistributionRPM+"\ngpgcheck=0")
}
