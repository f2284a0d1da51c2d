package scenario

import (
	_ "crypto/sha256" // the reference package checks a digest only if its hash is linked in
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/distribution/reference"
)

// Each badX function says what is wrong with a name, or returns "".

const (
	maxNameBytes = 200
	// Linux holds 64 bytes of host name, and a DNS label 63.
	maxNodeNameBytes = 63
)

var (
	hostName       = regexp.MustCompile(`^[A-Za-z\d]([A-Za-z\d-]*[A-Za-z\d])?(\.[A-Za-z\d]([A-Za-z\d-]*[A-Za-z\d])?)*$`)
	domainName     = regexp.MustCompile(`^[\w-]{1,63}(\.[\w-]{1,63})*\.?$`)
	endsInNumber   = regexp.MustCompile(`(^|\.)\d+\.?$`)
	groupName      = regexp.MustCompile(`^\w[\w.-]*$`)
	packageName    = regexp.MustCompile(`^[A-Za-z\d][\w+.-]*$`)
	packageVersion = regexp.MustCompile(`^\d[\w+.~:^-]*$`)
	installable    = regexp.MustCompile(`^[A-Za-z\d][\w+.~:=/-]*$`)

	reservedNodeNames = map[string]string{
		controller:        "the lab gives that name to the machine that runs Ansible",
		"localhost":       "every machine has that name for itself",
		"all":             "Ansible has a group of that name",
		"ungrouped":       "Ansible has a group of that name",
		"proxy.lab.test":  "the lab gives that name to its proxy",
		"proxy2.lab.test": "the lab gives that name to its second proxy",
	}
)

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

func badStepName(name string) string {
	switch {
	case len(name) > maxNameBytes:
		return "it is longer than " + strconv.Itoa(maxNameBytes) + " bytes"
	case hasControl(name) || !utf8.ValidString(name):
		return "it holds a control character"
	case strings.TrimSpace(name) != name:
		return "it starts or ends with a space"
	case name == "." || slices.Contains(strings.Split(name, "/"), ".."):
		return "it reads as a path to another folder"
	}
	return ""
}

func badFolderName(name string) string {
	if strings.ContainsAny(name, `/\`) {
		return "it holds a slash"
	}
	return badStepName(name)
}

func badNodeName(name string) string {
	switch {
	case len(name) > maxNodeNameBytes:
		return "it is longer than " + strconv.Itoa(maxNodeNameBytes) + " bytes"
	case !hostName.MatchString(name):
		return "a host name has letters, digits, and - or . between them"
	case endsInNumber.MatchString(name):
		return "it would be read as an address"
	}
	return reservedNodeNames[strings.ToLower(name)]
}

func badInternalEntry(entry string) string {
	if _, err := netip.ParsePrefix(entry); err == nil {
		return ""
	}
	if _, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(entry, "["), "]")); err == nil {
		return ""
	}
	name := strings.TrimPrefix(strings.TrimPrefix(entry, "*."), ".")
	_, _, noPort := net.SplitHostPort(entry)
	switch {
	case strings.ContainsAny(strings.TrimSpace(entry), ", "):
		return "holds several entries: give each as an item of the list"
	case strings.Contains(entry, "://"):
		return "is a URL: give only its host"
	case strings.Contains(entry, "/"):
		return "is not a range such as 10.233.0.0/18"
	case noPort == nil:
		return "has a port: a host is internal on every port, so leave it out"
	case strings.Contains(name, "*"):
		return "is a glob: a name covers its subdomains, and addresses are given as a range such as 10.0.0.0/8"
	case !domainName.MatchString(name) || endsInNumber.MatchString(name):
		return "is not a name, an address or a range"
	}
	return ""
}

func badURL(text string) string {
	u, err := url.Parse(text)
	switch {
	case !strings.HasPrefix(strings.ToLower(text), "http://") && !strings.HasPrefix(strings.ToLower(text), "https://"):
		return "must start with http:// or https://"
	case err != nil:
		return "is not a valid URL"
	case u.Hostname() == "":
		return "has no host"
	case u.User != nil:
		return "holds credentials, which the fake internet does not ask for"
	case u.Fragment != "":
		return "holds a #fragment, which no client sends"
	}
	if _, err := netip.ParseAddr(u.Hostname()); err != nil && !domainName.MatchString(u.Hostname()) {
		return "has no valid host: * may stand only in the path"
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return "has a port outside 1 to 65535"
	}
	return ""
}

func isImageReference(ref string) bool {
	_, err := reference.ParseAnyReference(ref)
	return err == nil
}

func isImagePattern(pattern string) bool {
	if host, _, _ := strings.Cut(pattern, "/"); strings.Contains(host, "*") {
		return false
	}
	if name, digest, _ := strings.Cut(pattern, "@"); strings.Contains(digest, "*") {
		pattern = name
	}
	return isImageReference(strings.ReplaceAll(pattern, "*", "x"))
}
