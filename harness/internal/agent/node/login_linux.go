package node

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// addUserScript makes the user $1, unless the image has that user, and gives it a copy of root's SSH files.
// The password * matches nothing but, unlike useradd's default, does not lock the account for sshd.
const addUserScript = `PATH=$PATH:/usr/sbin:/sbin
command -v sudo >/dev/null || { echo "the image lacks sudo"; exit 1; }
getent passwd "$1" >/dev/null || useradd --create-home --shell /bin/bash --password '*' $(getent group "$1" >/dev/null && echo --gid "$1") "$1"
case $(getent passwd "$1") in */nologin | */false | */sync) echo "the image has a system account of that name, which cannot log in"; exit 1 ;; esac
home=$(getent passwd "$1" | cut -d: -f6)
mkdir -p "$home"
cp -a /root/.ssh "$home/"
chown -R "$1:" "$home/.ssh"
`

// user adds an ordinary user who has sudo with no password, as on a cloud image. sudo's other settings stay the distribution's.
func (p *provisioner) user(name string) {
	if name == "" || name == "root" {
		return
	}
	if output, err := exec.Command("sh", "-ec", addUserScript, "sh", name).CombinedOutput(); err != nil {
		p.errs = append(p.errs, fmt.Errorf("add the user %s: %s (%w)", name, bytes.TrimSpace(output), err))
	}
	// The quotes keep a name such as ADMIN from being read as an alias.
	p.write("/etc/sudoers.d/90-proxygate", 0o440, `"`+name+`" ALL=(ALL) NOPASSWD:ALL`+"\n")
}

// sshUsers is the part of the controller's ssh_config that says as whom to log in to each node, by its name or any address.
func sshUsers(members []wire.Member) string {
	var config strings.Builder
	for _, member := range members {
		if member.User == "" {
			continue
		}
		hosts := []string{member.Name}
		for _, address := range wire.Addresses(member.Prefixes) {
			hosts = append(hosts, address.String())
		}
		fmt.Fprintf(&config, "Host %s\n  User %s\n", strings.Join(hosts, " "), member.User)
	}
	return config.String()
}
