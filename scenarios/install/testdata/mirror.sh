#!/usr/bin/env bash
# Makes, in this folder, an apt repository and base.tar, a base image that uses it as https://mirror.example.test.
# The base is the image given as the argument, with a library from a security archive that is now gone.
set -euo pipefail

package() { # name, version, dependencies, folder
	mkdir -p build/DEBIAN "$4"
	printf 'Package: %s\nVersion: %s\nDepends: %s\nArchitecture: all\nMaintainer: none\nDescription: for a test\n' "$1" "$2" "$3" >build/DEBIAN/control
	dpkg-deb --build build "$4/$1.deb" >/dev/null
}
for name in one two three four; do package "$name" 1 dpkg main; done
package libdemo 1 dpkg main
package app 1 'libdemo (= 1)' main
package libdemo 1+security dpkg root/tmp
(
	cd main
	dpkg-scanpackages . >Packages
	printf 'Origin: Debian\nDate: Sat, 01 Jan 2000 00:00:00 UTC\nSHA256:\n %s %s Packages\n' \
		"$(sha256sum <Packages | cut -d' ' -f1)" "$(wc -c <Packages)" >Release
)

id=$(docker create --network none "$1" sh -ec '
	dpkg -i /tmp/libdemo.deb
	rm -f /etc/apt/sources.list.d/*
	echo "deb [trusted=yes] https://mirror.example.test/main ./" >/etc/apt/sources.list')
trap 'docker rm --force "$id" >/dev/null' EXIT
docker cp root/tmp/libdemo.deb "$id:/tmp"
docker start --attach "$id"
docker export --output base.tar "$id"
