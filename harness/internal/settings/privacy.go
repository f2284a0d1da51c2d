package settings

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// The readers work with whole lines and real passwords. This file is the one place that removes
// both before anything leaves the package, because files that only root may read hold other secrets too.

// omitted stands for text that was left out.
const omitted = "..."

// keepOnlySettings reduces each setting of a snapshot to its name, its value without a password, and its position.
// password is the proxy's, if that is known.
func keepOnlySettings(snapshot *evidence.Snapshot, password string) {
	lists := [][]evidence.Setting{snapshot.Mentions}
	for _, idle := range snapshot.Idle {
		lists = append(lists, idle.Settings)
	}
	for i, holder := range snapshot.Holders {
		snapshot.Holders[i].Name = urls.Name(holder.Name)
		lists = append(lists, holder.Settings)
	}
	// A process inherits a cut value from a file, and only the file's line shows that it was cut.
	cut := map[string]bool{}
	for _, list := range lists {
		for _, s := range list {
			cut[s.Value] = cut[s.Value] || cutInPassword(s)
		}
	}
	for _, list := range lists {
		for i := range list {
			list[i].WrongPassword = hasOtherPassword(list[i], password)
			list[i] = withoutSecrets(list[i], cut[list[i].Value])
		}
	}
	for i, unread := range snapshot.Unread {
		snapshot.Unread[i].Cause = urls.String(unread.Cause)
	}
}

func hasOtherPassword(s evidence.Setting, password string) bool {
	written := passwordOf(s.Value)
	decoded, _ := url.PathUnescape(written)
	return password != "" && written != "" && s.Meaning != evidence.NoProxy && written != password && decoded != password
}

// urls knows no secret of its own, and masks whatever stands where a credential belongs.
var urls *redact.Redactor

func withoutSecrets(s evidence.Setting, cut bool) evidence.Setting {
	written := s.Value
	switch {
	case cut:
		s.Value = strings.TrimSuffix(urls.Name(maskPassword(s.Value+"@")), "@")
	case s.Meaning == evidence.NoProxy:
		s.Value = urls.Name(listAlone(s.Value))
	default:
		s.Value = urls.Name(urlAlone(s.Value))
	}
	if s.Text != "" && holdsOnly(s.Text, s.Name, written) {
		s.Text = strings.Replace(s.Text, written, s.Value, 1)
	} else if s.Text != "" {
		s.Text = s.Name + "=" + s.Value
	}
	if strings.Contains(s.Name, "://") {
		s.Name, s.Text = urls.String(s.Name), urls.String(s.Text)
	}
	s.Scope = urls.String(s.Scope)
	return s
}

// syntaxOnly matches the keywords and punctuation that may stand around a setting.
var syntaxOnly = regexp.MustCompile(`^(?:[\s"'“”=:;,{}\[\]\\-]|export|(?:Default)?Environment|DEFAULT|OVERRIDE|name|value|env)*$`)

// holdsOnly reports whether a line has nothing to say but one setting.
func holdsOnly(line, name, value string) bool {
	before, rest, hasName := strings.Cut(line, name)
	between, after, hasValue := strings.Cut(rest, value)
	return hasName && hasValue && syntaxOnly.MatchString(before+between+after)
}

var (
	// A misplaced quote or a lost newline makes the rest of a line, or of a file, a part of a value. These match where that begins.
	afterList = regexp.MustCompile(`[\s;,]+(export\s+)?\w+=|=|\s+(#|-|//)|;\s`)
	afterPort = regexp.MustCompile(`:\d+/?["']?([\s;,&|]+(#|(export\s+)?\w+=)|\r?\n)`)
	// restOfURL matches a URL from its host on. An unrendered placeholder is kept whole, since it is the fault to show.
	restOfURL = regexp.MustCompile(`^\s*(\{\{[^{}]*\}\}|\{%[^{}]*%\}|<[\w ]*>|[^\s;&|=#])*`)
	// A command's arguments are no part of the setting.
	substitution = regexp.MustCompile("(?s)\\$\\([^)]*\\s.*\\)|`.*`")
	// portOrPlaceholder matches what may follow a host's colon, rightly or by a mistake that the rules name.
	portOrPlaceholder = regexp.MustCompile(`^(\d{0,6}(["'/\s].*)?|(\{\{|\{%|<|\$[{(]|__omit).*|\$[A-Z_]+|(?i:none|null|undefined))$`)
	hostWithPort      = regexp.MustCompile(`^([\w-]+(\.[\w-]+)+|localhost):\d{2}`)
	// portAndKey matches the next line's key, run into a port because a template lost a newline.
	portAndKey = regexp.MustCompile(`^\w+://[\w.-]+:\d{2,5}[A-Za-z_]+=`)
	// wholeAddress matches a URL's end that needs nothing more: a dotted host and a port.
	wholeAddress = regexp.MustCompile(`(//|@)([\w-]+(\.[\w-]+)+|localhost):\d+/?$`)
	// surelyPassword matches what can follow even a whole address only as the rest of a password, and likelyPassword what can follow a broken one.
	surelyPassword = regexp.MustCompile(`^#\S*@|^[;&|][^\s=]*@|^ [^\s=#/]*@[\w-]+\.[\w.-]+:\d+\b`)
	likelyPassword = regexp.MustCompile(`^ [^\s=#]*@|^[^\w@][^@]*@[\w.-]+:\d`)
)

// listAlone drops what is glued to a no_proxy. It keeps the separator, so that the rules still see the mistake.
func listAlone(value string) string {
	value = substitution.ReplaceAllLiteralString(value, "$(...)")
	at := afterList.FindStringIndex(value)
	if at == nil {
		return value
	}
	if glued := value[at[0]:at[1]]; len(glued) > 1 && strings.HasSuffix(glued, "=") {
		return value[:at[0]+1] + omitted + "=" + omitted
	}
	return value[:at[1]] + omitted
}

// urlAlone masks a proxy's password and drops what is glued to its URL.
func urlAlone(value string) string {
	value = substitution.ReplaceAllLiteralString(value, "$(...)")
	end := len(value)
	if at := afterPort.FindStringSubmatchIndex(value); at != nil {
		end = at[2]
	}
	if newline := strings.IndexByte(value, '\n'); newline >= 0 {
		end = min(end, newline)
	}
	value = maskPassword(value[:end]) + strings.ReplaceAll(value[end:], "@", "")
	host := strings.LastIndexByte(value, '@') + 1
	end = host + len(restOfURL.FindString(value[host:]))
	url, rest := value[:end], value[end:]
	if host == 0 && !portAndKey.MatchString(value) {
		url = maskCutPassword(url)
	}
	if strings.TrimSpace(rest) == "" {
		return url + rest
	}
	return url + rest[:1] + omitted
}

// maskPassword also finds a password with a raw #, / or space in it, which no URL parser would.
func maskPassword(proxy string) string {
	password := passwordOf(proxy)
	if password == "" {
		return proxy
	}
	at := strings.LastIndexByte(proxy, '@')
	return proxy[:at-len(password)] + redact.Mask + proxy[at:]
}

// maskCutPassword masks the "port" of a URL such as http://user:secr, which is what is left when a reader cuts a value inside its password.
func maskCutPassword(url string) string {
	authority := url
	if at := strings.LastIndex(url, "://"); at >= 0 {
		authority = url[at+len("://"):]
	}
	name, port, _ := strings.Cut(authority, ":")
	_, notAddress := netip.ParseAddr(strings.TrimSuffix(authority, "/"))
	if notAddress == nil || strings.ContainsAny(name, "[{$") || portOrPlaceholder.MatchString(port) || hostWithPort.MatchString(authority) {
		return url
	}
	return strings.TrimSuffix(url, port) + redact.Mask
}

// cutInPassword reports whether a setting's line goes on with the rest of a password after the point where its value ends.
func cutInPassword(s evidence.Setting) bool {
	_, rest, found := strings.Cut(s.Text, s.Value)
	if !found || s.Meaning == evidence.NoProxy || passwordOf(s.Value+"@") == "" {
		return false
	}
	before, _, _ := strings.Cut(rest, "@")
	return !strings.Contains(before, "://") && (surelyPassword.MatchString(rest) || !wholeAddress.MatchString(s.Value) && likelyPassword.MatchString(rest))
}
