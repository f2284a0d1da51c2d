package mirror

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// key identifies a request. How it is derived is part of the folder's format.
type key struct {
	endpoint string // host:port
	shown    string // the URL with no credential in it
	id       string // the hash that names the response's file
	accept   string // the Accept header, normalised
}

func keyOf(u *url.URL, header http.Header) (key, error) {
	host := strings.ToLower(strings.TrimSuffix(u.Hostname(), "."))
	standard := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if standard == "" || host == "" {
		return key{}, fmt.Errorf("mirror: %q is not an http or https URL", u.Redacted())
	}
	port := u.Port()
	if port == "" {
		port = standard
	}
	k := key{endpoint: net.JoinHostPort(host, port), accept: normalAccept(header)}
	path := u.EscapedPath()
	if path == "" {
		path = "/"
	}
	base := u.Scheme + "://" + strings.TrimSuffix(k.endpoint, ":"+standard) + path
	identifying, shown := cleanQuery(u.RawQuery)
	k.shown, k.id = base+shown, shortHash(base+identifying)
	return k, nil
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Query parameters by their name in lower case, with no - or _. These lists are a part of the folder's format.
// What is secret in the parameters that remain is for package redact to say.
var (
	// credentials say who asks, not what for: they are no part of a request's identity.
	credentials = []string{
		"accesstoken", "apikey", "apitoken", "authtoken", "awsaccesskeyid", "clientsecret", "googleaccessid",
		"hmac", "idtoken", "jobtoken", "jwt", "keypairid", "passwd", "password", "privatetoken", "refreshtoken",
		"secret", "sig", "signature",
	}
	// signatureTerms change with each signature (CloudFront, S3, Azure) and go when it does.
	signatureTerms = []string{"expires", "policy", "se", "ske", "skoid", "sks", "skt", "sktid", "skv", "sp", "spr", "sr", "st", "sv"}
)

var separators = strings.NewReplacer("-", "", "_", "")

func parameterName(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	if plain, err := url.QueryUnescape(name); err == nil {
		name = plain
	}
	return separators.Replace(strings.ToLower(name))
}

// cleanQuery returns the part of a query that identifies a request, and that part as it may be stored. Each is empty or starts with "?".
func cleanQuery(raw string) (identifying, shown string) {
	pairs := strings.Split(raw, "&")
	signed := slices.ContainsFunc(pairs, func(pair string) bool {
		name := parameterName(pair)
		return name == "sig" || name == "signature"
	})
	separator := "?"
	for _, pair := range pairs {
		name := parameterName(pair)
		if pair == "" || slices.Contains(credentials, name) || strings.HasPrefix(name, "xamz") || strings.HasPrefix(name, "xgoog") ||
			signed && slices.Contains(signatureTerms, name) {
			continue
		}
		identifying += separator + pair
		separator = "&"
	}
	// A value such as that of token= may choose the content. It counts, but only as a part of the hash.
	return identifying, redact.Query(identifying)
}

func normalAccept(header http.Header) string {
	var types []string
	for _, line := range header.Values("Accept") {
		for item := range strings.SplitSeq(line, ",") {
			if item = strings.ToLower(strings.Join(strings.Fields(item), "")); item != "" {
				types = append(types, item)
			}
		}
	}
	if len(types) == 0 {
		return "*/*"
	}
	slices.Sort(types)
	return strings.Join(slices.Compact(types), ",")
}

// accepts reports whether a client would take contentType.
func (k key) accepts(contentType string) bool {
	media, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	media = strings.TrimSpace(media)
	family, _, _ := strings.Cut(media, "/")
	for item := range strings.SplitSeq(k.accept, ",") {
		wanted, weight, weighted := strings.Cut(item, ";q=")
		if weighted && strings.Trim(weight, "0.") == "" {
			continue
		}
		if wanted == media || wanted == family+"/*" || wanted == "*/*" {
			return true
		}
	}
	return false
}
