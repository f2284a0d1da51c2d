package image

import (
	"context"
	"strings"
)

// Archives is where, below its folder, Extract leaves the packages, whose names give their versions.
const Archives = "archives"

// Extract unpacks Debian packages and their dependencies into dir, from mmdebstrap's default mirror.
// It runs none of their scripts.
func Extract(ctx context.Context, suite string, packages []string, dir string) error {
	settings, err := hostAptSettings(ctx)
	if err != nil {
		return err
	}
	return runOnHost(ctx, []string{"PROXYGATE_APT=" + settings}, "mmdebstrap",
		"--variant=extract", "--format=directory", "--include="+strings.Join(packages, ","),
		`--setup-hook=printenv PROXYGATE_APT >>"$MMDEBSTRAP_APT_CONFIG"`,
		`--extract-hook=cp -rl "$1/var/cache/apt/archives" "$1/`+Archives+`"`, suite, dir)
}
