// Package version tells which proxygate this is.
package version

import "runtime/debug"

// Module is the project's module path.
const Module = "github.com/proxygate/proxygate"

// release is set by the linker in make dist.
var release string

// String is the release, else the module's version, else "devel".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == Module && module.Version != "" && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return "devel"
}
