package redact

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// The words of a variable's name, in lower case.
var (
	// A word that ends in one of these marks the name as secret: PGPASSWORD, sshpass, apiToken.
	secretEndings = []string{
		"password", "passwd", "passphrase", "pass", "secret", "token", "credential", "apikey", "authkey", "privatekey", "accesskey", "secretkey", "licensekey",
		// Where the secret is the word "password", db_password has become db_REDACTED by the time that it is looked at.
		"redacted",
	}
	secretWords = []string{"creds", "psk", "jwt"}
	falseAlarms = []string{"bypass", "compass", "nopasswd", "nopassword", "askpass"}
	// A name that ends in "key" is secret, unless the word before is one of these.
	harmlessKeys = []string{
		"apt", "cache", "foreign", "gpg", "host", "label", "partition", "pgp", "primary", "pub", "public", "repo", "rpm", "sort", "taint", "topology",
	}
	// A name that ends in one of these says something about a secret, and does not hold it: token_file, secret_name.
	aboutASecret = []string{
		"addr", "address", "algorithm", "authentication", "count", "dir", "directory", "enabled", "endpoint", "expiry", "file", "files",
		"helper", "length", "method", "mode", "name", "names", "namespace", "path", "policy", "port", "prompt",
		"provider", "ref", "required", "stdin", "timeout", "ttl", "type", "uri", "url", "username", "version",
	}
	// These keys stand beside the secret in a mapping such as credentials: {host: h, user: u, password: p}.
	besideASecret = []string{"email", "group", "host", "hostname", "image", "login", "owner", "registry", "server", "user"}
)

// IsSecretName reports whether the name of a variable, an option or a header marks its value as secret.
func IsSecretName(name string) bool {
	if !mayBeSecret(name) {
		return false
	}
	words := wordsOf(name)
	if slices.Contains(aboutASecret, words[len(words)-1]) {
		return false
	}
	for i, word := range words {
		singular, last := word, i == len(words)-1
		if !strings.HasSuffix(word, "ss") {
			singular = strings.TrimSuffix(word, "s")
		}
		switch {
		case slices.Contains(falseAlarms, word):
		case slices.Contains(secretWords, word),
			slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(singular, ending) }),
			singular == "key" && last && i > 0 && !slices.Contains(harmlessKeys, words[i-1]),
			word == "authorization" && last,
			word == "auth" && (last || words[i+1] == "config"),
			// Alone, PWD is the working directory.
			(word == "pwd" || word == "pw" || word == "pat") && i > 0:
			return true
		}
	}
	return false
}

// DescribesSecret reports whether a key under a secret name, such as "user" under "credentials", holds no secret itself.
func DescribesSecret(key string) bool {
	words := wordsOf(key)
	return len(words) > 0 && slices.Contains(slices.Concat(aboutASecret, besideASecret), words[len(words)-1])
}

// mayBeSecret rules out most names without allocating, since every parameter of every URL is asked about.
func mayBeSecret(name string) bool {
	for i := 0; i+1 < len(name); i++ {
		for _, part := range secretParts[name[i]|0x20] {
			if len(name)-i >= len(part) && strings.EqualFold(name[i:i+len(part)], part) {
				return true
			}
		}
	}
	return false
}

// secretParts lists, by first letter, texts of which every secret name has one.
var secretParts = [256][]string{
	'a': {"auth"}, 'c': {"cred"}, 'j': {"jwt"}, 'k': {"key"}, 'p': {"pass", "pat", "psk", "pw"}, 'r': {"redacted"}, 's': {"secret"}, 't': {"token"},
}

// wordsOf splits snake_case, kebab-case and camelCase, and drops digits.
func wordsOf(name string) (words []string) {
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		start := 0
		for i := 1; i < len(part); i++ {
			if unicode.IsLower(rune(part[i-1])) && unicode.IsUpper(rune(part[i])) {
				words, start = append(words, strings.ToLower(part[start:i])), i
			}
		}
		words = append(words, strings.ToLower(part[start:]))
	}
	return words
}

// IsSecretValue reports whether a value under a secret name can be the secret itself, and is not a switch or a Jinja expression.
func IsSecretValue(value string) bool {
	switch strings.ToLower(value) {
	case "", "true", "false", "yes", "no", "on", "off", "null", "none":
		return false
	}
	return value != Mask && !template.MatchString(value)
}

var (
	// template matches a Jinja expression, or its first word.
	template = regexp.MustCompile(`^\{\{-?($|[\s\w(].*\}\}$)`)
	// expansion matches what a shell replaces with a secret, or its first word.
	expansion = regexp.MustCompile(`^(\$([A-Z_][A-Z\d_]*|[a-z_]+|\d)$|\$\{\w+\}$|\$\{\w+:\?|\$\([a-z/<][\w/.-]*($|[ )]))`)
)

// Parameters of a URL's query, by their names in lower case with no - or _. Those that IsSecretName knows are not listed.
var (
	signatures = []string{"googleaccessid", "hmac", "keypairid", "qak", "sig"}
	// Each vendor puts its own prefix before these: X-Amz-Signature, oauth_signature, OSSAccessKeyId.
	signatureEndings = []string{"accesskeyid", sessionInPath, "signature"}
	// These may be a credential, or may choose the content.
	ambiguousInQuery = []string{"account", "code", "key", "pw", "pwd", "session", "sessionid", "ticket"}
)

func isSecretInQuery(name string) bool {
	return isCertainInQuery(name) || isAmong(ambiguousInQuery, name)
}

func isCertainInQuery(name string) bool {
	name = unescapeURL(name)
	return isAmong(signatures, name) || IsSecretName(name) ||
		slices.ContainsFunc(signatureEndings, func(ending string) bool { return endsIn(name, ending) })
}

// endsIn reports whether a name ends in the given lower-case letters, apart from case, - and _.
func endsIn(name, ending string) bool {
	for i := len(name) - 1; i >= 0 && ending != ""; i-- {
		switch b := name[i]; {
		case b == '-' || b == '_':
		case b|0x20 == ending[len(ending)-1]:
			ending = ending[:len(ending)-1]
		default:
			return false
		}
	}
	return ending == ""
}

func isAmong(list []string, name string) bool {
	if strings.ContainsAny(name, "-_") {
		name = strings.ReplaceAll(strings.ReplaceAll(name, "-", ""), "_", "")
	}
	return slices.ContainsFunc(list, func(listed string) bool { return len(listed) == len(name) && strings.EqualFold(listed, name) })
}

func unescapeURL(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
