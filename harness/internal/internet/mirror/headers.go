package mirror

import (
	"net/http"
	"slices"
	"strings"
)

// storedHeaders is a list of what to keep, not of what to drop: a credential can hide under any name.
var storedHeaders = []string{
	"Content-Disposition", "Content-Encoding", "Content-Language", "Content-Type",
	"Docker-Content-Digest", "Docker-Distribution-Api-Version", "Etag", "Last-Modified",
	"X-Checksum-Md5", "X-Checksum-Sha1", "X-Checksum-Sha256",
}

// forwardedHeaders are a client's headers that a real server sees. Ranges,
// conditions and encodings stay behind: the mirror wants the whole plain body.
var forwardedHeaders = []string{"Accept", "User-Agent"}

// credentialHeaders go to the origin that the client named, and to no host that it redirects to.
var credentialHeaders = []string{"Authorization", "Cookie", "Private-Token", "Job-Token", "X-Api-Key", "X-Jfrog-Art-Api"}

func keptHeaders(from http.Header) http.Header {
	kept := http.Header{}
	for name, values := range from {
		name = http.CanonicalHeaderKey(name)
		if slices.Contains(storedHeaders, name) || name == "Link" && !slices.ContainsFunc(values, linkHasCredential) {
			kept[name] = slices.Clone(values)
		}
	}
	return kept
}

// linkHasCredential looks at the URLs of a Link header, by which registries and APIs give a list's next page.
func linkHasCredential(value string) bool {
	for _, rest := range strings.Split(value, "<")[1:] {
		target, _, _ := strings.Cut(rest, ">")
		base, query, _ := strings.Cut(target, "?")
		if _, shown := cleanQuery(query); strings.TrimPrefix(shown, "?") != query || strings.Contains(base, "@") {
			return true
		}
	}
	return false
}

func copyHeaders(to, from http.Header, names []string) {
	for _, name := range names {
		if values := from.Values(name); values != nil {
			to[name] = values
		}
	}
}
