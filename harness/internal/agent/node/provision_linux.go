package node

import (
	"crypto/sha1"
	"crypto/x509"
	"encoding/asn1"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// maskedUnits would change the host, wait for hardware, or dial out by themselves.
var maskedUnits = []string{
	"apparmor.service", "systemd-sysctl.service", "systemd-binfmt.service", "systemd-modules-load.service",
	"systemd-pstore.service", "proc-sys-fs-binfmt_misc.automount", "proc-sys-fs-binfmt_misc.mount", "modprobe@.service",
	"sys-kernel-debug.mount", "sys-kernel-tracing.mount", "sys-kernel-config.mount", "sys-fs-fuse-connections.mount",
	"dev-hugepages.mount", "systemd-udevd.service", "systemd-udev-trigger.service", "systemd-udevd-control.socket",
	"systemd-udevd-kernel.socket", "systemd-journald-audit.socket", "systemd-remount-fs.service",
	"systemd-timesyncd.service", "systemd-firstboot.service", "systemd-networkd-wait-online.service",
	"getty.target", "console-getty.service", "timers.target", "e2scrub_reap.service",
}

// provisioner writes the files that a node needs to work in the lab, and collects the errors.
type provisioner struct{ errs []error }

func provision(welcome wire.Welcome) error {
	var p provisioner
	p.names(welcome)
	p.ssh(welcome)
	p.user(welcome.User)
	p.shadow("/etc/shadow")
	p.trust(welcome.InternetCA)
	p.write(wire.ProxyCA, 0o644, string(welcome.ProxyCA))
	// Removing packages makes apt's lists look fresh, which p.apt undoes.
	p.removePackages(welcome.Without)
	p.apt(welcome)
	if welcome.BuiltIn {
		p.packageSources(welcome.Name)
	}
	if len(welcome.LoginEnv) > 0 {
		p.extend("/etc/environment", strings.Join(welcome.LoginEnv, "\n")+"\n")
	}
	for _, unit := range maskedUnits {
		p.link("/dev/null", "/etc/systemd/system/"+unit)
	}
	return errors.Join(p.errs...)
}

func (p *provisioner) names(welcome wire.Welcome) {
	hosts := "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n"
	for _, prefix := range welcome.Prefixes[:len(welcome.Gateways)] {
		hosts += fmt.Sprintf("%s %s\n", prefix.Addr(), welcome.Name)
	}
	p.write("/etc/hosts", 0o644, hosts)
	p.write("/etc/hostname", 0o644, welcome.Name+"\n")
	// With no search line, a dotted host name becomes one, and a peer's short name an outside host.
	p.write("/etc/resolv.conf", 0o644, fmt.Sprintf("nameserver %s\nsearch .\n", welcome.Gateways[0]))
	// An empty file asks systemd for a new id without making this a "first boot".
	p.write("/etc/machine-id", 0o444, "")
}

func (p *provisioner) ssh(welcome wire.Welcome) {
	p.errs = append(p.errs, os.MkdirAll("/root/.ssh", 0o700))
	for _, key := range []string{"/etc/ssh/ssh_host_ed25519_key", "/root/.ssh/id_ed25519"} {
		p.write(key, 0o600, string(welcome.SSHPrivate))
		p.write(key+".pub", 0o644, string(welcome.SSHPublic))
	}
	p.write("/root/.ssh/authorized_keys", 0o600, string(welcome.SSHPublic))
	p.extend("/root/.ssh/known_hosts", "* "+string(welcome.SSHPublic))
	// Clients such as Go's prefer another kind of host key if the server offers one, and then find it unknown.
	p.write("/etc/ssh/sshd_config.d/90-proxygate.conf", 0o644, "HostKey /etc/ssh/ssh_host_ed25519_key\n")
	if welcome.Name == wire.Controller {
		p.extend("/root/.ssh/config", sshUsers(welcome.Members))
	}
	// The default key exchange costs a tenth of a second a login.
	p.extend("/root/.ssh/config", "Host *\n  KexAlgorithms curve25519-sha256\n")
	for _, unit := range []string{"/lib/systemd/system/ssh.service", "/usr/lib/systemd/system/sshd.service"} {
		if exists(unit) {
			p.link(unit, "/etc/systemd/system/multi-user.target.wants/"+filepath.Base(unit))
			break
		}
	}
}

// shadow lets the owner read a password file that has mode 000, as Red Hat ships it. On Ubuntu hosts an AppArmor
// profile attaches to PAM's unix_chkpwd even in a container, and takes away root's right to ignore the mode. Logins and sudo would fail.
func (p *provisioner) shadow(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o400 == 0 {
		p.errs = append(p.errs, os.Chmod(path, info.Mode().Perm()|0o400))
	}
}

// trust installs a CA as update-ca-certificates would, which takes a second.
func (p *provisioner) trust(certificate []byte) {
	const anchor = "/usr/local/share/ca-certificates/proxygate-internet.crt"
	p.write(anchor, 0o644, string(certificate))
	if exists("/etc/pki/ca-trust") {
		p.write("/etc/pki/ca-trust/source/anchors/proxygate-internet.crt", 0o644, string(certificate))
		p.extend("/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", string(certificate))
		return
	}
	p.extend("/etc/ssl/certs/ca-certificates.crt", string(certificate))
	hash, err := subjectHash(certificate)
	p.errs = append(p.errs, err)
	p.link(anchor, "/etc/ssl/certs/"+hash+".0")
}

// subjectHash is the name under which OpenSSL looks a CA up in a folder: the
// start of the SHA-1 of its subject, as sets of lower-case UTF-8 strings.
func subjectHash(certificate []byte) (string, error) {
	block, _ := pem.Decode(certificate)
	if block == nil {
		return "", errors.New("the lab's CA is not PEM")
	}
	parsed, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return "", err
	}
	type attribute struct {
		Type  asn1.ObjectIdentifier
		Value string `asn1:"utf8"`
	}
	hash := sha1.New()
	for _, name := range parsed.Subject.Names {
		set, err := asn1.MarshalWithParams([]attribute{{name.Type, strings.ToLower(fmt.Sprint(name.Value))}}, "set")
		if err != nil {
			return "", err
		}
		hash.Write(set)
	}
	return fmt.Sprintf("%08x", binary.LittleEndian.Uint32(hash.Sum(nil))), nil
}

func (p *provisioner) apt(welcome wire.Welcome) {
	if !exists("/etc/apt") {
		return
	}
	p.write("/etc/apt/trusted.gpg.d/proxygate.gpg", 0o644, string(welcome.AptKey))
	// Installers skip "apt update" when the lists look fresh.
	if lists := "/var/lib/apt/lists"; exists(lists) {
		long := time.Now().AddDate(-1, 0, 0)
		p.errs = append(p.errs, os.Chtimes(lists, long, long))
	}
}

// replace removes what is at path and makes its folder.
func (p *provisioner) replace(path string) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.errs = append(p.errs, err)
	}
	p.errs = append(p.errs, os.MkdirAll(filepath.Dir(path), 0o755))
}

func (p *provisioner) write(path string, mode fs.FileMode, text string) {
	p.replace(path)
	p.errs = append(p.errs, os.WriteFile(path, []byte(text), mode))
}

func (p *provisioner) link(target, path string) {
	p.replace(path)
	p.errs = append(p.errs, os.Symlink(target, path))
}

func (p *provisioner) extend(path, text string) {
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.errs = append(p.errs, err)
	}
	if len(before) > 0 && before[len(before)-1] != '\n' {
		text = "\n" + text
	}
	p.write(path, 0o644, string(before)+text)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
