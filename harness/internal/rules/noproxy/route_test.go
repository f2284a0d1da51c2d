package noproxy

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/http/httpproxy"
)

func TestRouteSaysWhatDecided(t *testing.T) {
	const proxy = "http://proxy.test:3128"
	env := map[string]string{"https_proxy": "http://ci:secret@proxy.test:3128", "no_proxy": "one, .corp.test", "NO_PROXY": "10.0.0.0/8", "HTTP_PROXY": proxy}
	for _, tt := range []struct {
		client Client
		url    string
		want   Decision
	}{
		{Curl, "https://a.corp.test", Decision{Direct, "no_proxy", ".corp.test", "", `no_proxy has ".corp.test"`}},
		{Go, "https://10.1.2.3", Decision{Direct, "NO_PROXY", "10.0.0.0/8", "", `NO_PROXY has "10.0.0.0/8"`}},
		{Go, "https://one", Decision{Proxied, "https_proxy", "", proxy, "https_proxy names " + proxy + "; nothing in NO_PROXY matches; NO_PROXY hides no_proxy"}},
		{Go, "https://[::1]", Decision{Direct, "", "", "", "it never uses a proxy for loopback"}},
		{Wget, "http://two", Decision{Direct, "", "", "", "no proxy is set for http; it does not read HTTP_PROXY"}},
		{Wget, "two", Decision{Failed, "", "", "", "the URL must start with http:// or https://, because the scheme picks the variable"}},
		{"lynx", "http://two", Decision{Failed, "", "", "", `there is no model of the client "lynx"`}},
	} {
		if got := Route(tt.client, env, tt.url); got != tt.want {
			t.Errorf("Route(%s, %s) =\n%+v, want\n%+v", tt.client, tt.url, got, tt.want)
		}
	}
}

func TestAptCompletesOneVariableFromTheOther(t *testing.T) {
	for _, tt := range []struct{ http, https, want string }{
		{"http://proxy:3128", "http:", "http://proxy:3128"},
		{"http://proxy:3128", "http://", "http://proxy:3128"},
		{"http://proxy:3128", "http:/other:8080", "http://proxy:443"},
		{"http://proxy:3128", "https:///other", "https://proxy:443"},
		{"http://[::1]:3128", "http://", "http://[::1]:3128"},
		{"http://[::1]:3128", "http:/other", ""},
	} {
		if got := Route(Apt, map[string]string{"http_proxy": tt.http, "https_proxy": tt.https}, "https://one"); got.Proxy != tt.want {
			t.Errorf("%s, then %s: %+v, want %q", tt.http, tt.https, got, tt.want)
		}
	}
}

func TestVariable(t *testing.T) {
	env := map[string]string{"http_proxy": "p", "no_proxy": "", "NO_PROXY": "upper"}
	for _, tt := range []struct {
		client        Client
		meaning, want string
	}{
		{Go, "no", "NO_PROXY=upper"}, {Git, "no", "no_proxy="}, {"", "no", "NO_PROXY=upper"},
		{Apt, "https", "http_proxy=p"}, {Curl, "https", "="}, {Curl, "ftp", "="},
	} {
		if name, value := Variable(tt.client, env, tt.meaning); name+"="+value != tt.want {
			t.Errorf("Variable(%q, %s) = %s=%s, want %s", tt.client, tt.meaning, name, value, tt.want)
		}
	}
}

func TestParseProxyURL(t *testing.T) {
	for _, tt := range []struct {
		client      Client
		value, want string
		err         error
	}{
		{Curl, "proxy.test", "http://proxy.test:1080", nil},
		{Go, "proxy.test", "http://proxy.test:80", nil},
		{Apt, "proxy.test", "", errIgnored},
		{Apt, "proxy.test:3128", "", errScheme},
		{Apt, "ci:@:3128", "", errScheme},
		{Go, "http://:3128", "http://localhost:3128", nil},
		{Git, "http://:3128", "", errHost},
		{Requests, "https://proxy:3128", "https://proxy:3128", nil},
		{Urllib, "http://proxy:3128\r", "http://proxy:3128", nil},
		{Urllib, "http://proxy:\r", "", errSpace},
		{Requests, "proxy:3128", "", errScheme},
		{Wget, "http://[fd00::2]:3128/", "http://[fd00::2]:3128", nil},
		{Git, "http://ci:p%2541@proxy:1", "http://ci:pA@proxy:1", nil},
		{Git8, "http://ci:p%2541@proxy:1", "http://ci:p%2541@proxy:1", nil},
		{Git8, "socks5h://proxy:1/pac", "", errGitPath},
		{Git8, "http://proxy:1/pac", "", errGitPath},
		{Curl, "http://ci:12#34@proxy:1", "", errUserinfo},
		{Go, "http://proxy:99999", "", errPort},
		{Go, "http://proxy:3128 no_proxy=a", "", errSpace},
		{"", "proxy:3128", "http://proxy:3128", nil},
		{"", `"http://proxy:3128"`, "", errQuoted},
	} {
		got, err := ParseProxyURL(tt.client, tt.value)
		if !errors.Is(err, tt.err) || err == nil && got.String() != tt.want {
			t.Errorf("ParseProxyURL(%q, %s) = %v, %v; want %s, %v", tt.client, tt.value, got, err, tt.want, tt.err)
		}
	}
}

func TestDecisionsHoldNoPassword(t *testing.T) {
	for _, password := range []string{"qq", "qq@qq", "qq#qq", "qq/qq", "qq?qq", "qq%qq", "qq qq", "qq:qq", "qq@qq/qq", "qq@qq:1#qq", "7777#qq", "7777/qq", "qq://qq"} {
		for _, form := range []string{"http://ci:%s@proxy:3128", "ci:%s@proxy:3128", `"http://ci:%s@proxy"`, "http://proxy:%s@proxy", "http://ci:%s@qqq"} {
			value := fmt.Sprintf(form, password)
			for _, c := range Clients() {
				_, err := ParseProxyURL(c, value)
				text := fmt.Sprint(Route(c, map[string]string{"http_proxy": value}, "http://one"), err)
				if text = strings.ReplaceAll(text, "qqq", ""); strings.Contains(text, "qq") || strings.Contains(text, "7777") {
					t.Errorf("%s with %s: %s", c, value, text)
				}
			}
		}
	}
}

// FuzzRoute also holds the model of Go against Go's own matcher, and Covers against Route.
func FuzzRoute(f *testing.F) {
	f.Add("http://ci:p%40@proxy:3128", "one, *.two:443,10.0.0.0/8,[::2]:443", "https://a.two/")
	f.Add("[::1", "::ffff:10.0.0.0/104", "https://10.1.2.3:8443")
	f.Add("socks5h://", "..,/,bücher.test", "https://xn--bcher-kva.test")
	f.Fuzz(func(t *testing.T, proxy, list, rawURL string) {
		for _, c := range Clients() {
			d := Route(c, map[string]string{"http_proxy": proxy, "https_proxy": proxy, "no_proxy": list}, rawURL)
			if d.Why == "" || (d.Route == Proxied) != (d.Proxy != "") {
				t.Fatalf("%s: %+v", c, d)
			}
			Covers(c, list, rawURL)
		}
		target, err := parseTarget(rawURL)
		if err != nil || target.scheme != "https" || target.host[0] == '.' {
			return
		}
		env := map[string]string{"https_proxy": "http://proxy:1", "no_proxy": list}
		for _, c := range Clients() {
			if covers, d := Covers(c, list, target.authority()), Route(c, env, strings.ToLower(rawURL)); covers != (d.Route == Direct) {
				t.Fatalf("%s: Covers is %t, but %+v", c, covers, d)
			}
		}
		u, _ := url.Parse(rawURL)
		want, _ := (&httpproxy.Config{HTTPSProxy: env["https_proxy"], NoProxy: list}).ProxyFunc()(u)
		if d := Route(Go, env, rawURL); (want == nil) != (d.Route == Direct) {
			t.Fatalf("httpproxy gives %v, but %+v", want, d)
		}
	})
}
