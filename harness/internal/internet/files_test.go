package internet

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/scenario"
)

func TestRedirectsStatusesAndHeaders(t *testing.T) {
	w := newWorld(t, scenario.Internet{Files: []scenario.File{
		{URL: "https://a.test/latest", Redirect: "v2/tool"},
		{URL: "https://a.test/download/*", Redirect: "https://cdn.test/assets/*", Status: 307},
		{URL: "https://a.test/private", Status: 401, Text: "log in", Headers: &scenario.Headers{"WWW-Authenticate": "Basic"}},
		{URL: "https://a.test/api", Text: "{}", Headers: &scenario.Headers{"content-type": "application/json"}},
	}}, nil)
	for _, c := range []struct {
		path                string
		status              int
		header, value, body string
	}{
		{"latest", 302, "Location", "v2/tool", ""},
		{"download/v1/my%20tool", 307, "Location", "https://cdn.test/assets/v1/my%20tool", ""},
		{"private", 401, "WWW-Authenticate", "Basic", "log in"},
		{"api", 206, "Content-Type", "application/json", "}"},
	} {
		request := must(http.NewRequest(http.MethodGet, "https://a.test/"+c.path, nil))
		request.Header.Set("Range", "bytes=1-")
		response, err := w.transport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		body := string(must(io.ReadAll(response.Body)))
		_ = response.Body.Close()
		if response.StatusCode != c.status || response.Header.Get(c.header) != c.value || body != c.body {
			t.Errorf("%s: got %s %v %q, want %+v", c.path, response.Status, response.Header, body, c)
		}
	}
	w.expectEvents()
}

func TestAFolderIsServedBelowItsURL(t *testing.T) {
	outside := t.TempDir()
	for name, text := range map[string]string{"site/a/b.txt": "b", "site/index.html": "home", "secret": "no"} {
		name = filepath.Join(outside, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	site := filepath.Join(outside, "site")
	w := newWorld(t, scenario.Internet{Files: []scenario.File{
		{URL: "https://a.test", Path: site}, {URL: "https://b.test/v*/files/", Path: site}, {URL: "https://a.test/*", Text: "other"},
	}}, nil)
	for url, want := range map[string]string{
		"https://a.test/a/b.txt": "b", "https://a.test/": "home", "https://b.test/v1/files/a/b.txt": "b", "https://a.test/none": "other",
	} {
		if got := w.get(url); got != want {
			t.Errorf("%s is %q, want %q", url, got, want)
		}
	}
	w.expectMisses("https://b.test/v1/files/a/", "https://b.test/a/b.txt", "https://b.test/v1/files/../secret")
}

func TestARepositorysKeyAtAnyURL(t *testing.T) {
	const repository = "https://deb.test/debian"
	w := newWorld(t, scenario.Internet{
		Packages: []scenario.Package{{Repository: repository}},
		Files:    []scenario.File{{URL: "https://keys.test/signing", KeyOf: repository + "/"}, {URL: "https://keys.test/ring.gpg", KeyOf: repository}},
	}, nil)
	if got := w.get("https://keys.test/signing"); got != w.get(repository+"/key.asc") || !strings.HasPrefix(got, "-----BEGIN") {
		t.Errorf("the armoured key is %q", got)
	}
	if w.get("https://keys.test/ring.gpg") != string(w.AptKey()) {
		t.Error("ring.gpg is not the binary key")
	}
}
