package mirror

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// chase follows redirects as a client does. It returns the last answer, and each URL that it asked for without its query.
func chase(m *Mirror, method, rawURL string, headers ...string) (got answer, visited []string) {
	for {
		at, _ := url.Parse(rawURL)
		visited = append(visited, at.Scheme+"://"+at.Host+at.Path)
		if got = ask(m, method, rawURL, headers...); got.header.Get("Location") == "" {
			return got, visited
		}
		next, _ := at.Parse(got.header.Get("Location"))
		rawURL = next.String()
	}
}

func expectAtEnd(t *testing.T, m *Mirror, rawURL, want string, headers ...string) {
	t.Helper()
	got, _ := chase(m, "GET", rawURL, headers...)
	expect(t, got, want)
}

func TestEveryHopIsReplayedAndNoSignatureIsStored(t *testing.T) {
	storage := origin(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/k3s-io/releases/v1.2":
			fmt.Fprint(w, "stored")
		case r.Method != http.MethodGet || r.Header.Get("Authorization") != "" || !strings.Contains(r.RequestURI, "SECRET"):
			http.Error(w, "signed for a bare GET", http.StatusForbidden)
		case r.URL.Path == "/none":
			http.Error(w, "no "+r.RequestURI, http.StatusNotFound)
		case r.URL.Path == "/twice":
			http.Redirect(w, r, "/tool.tgz?other=SECRET", http.StatusTemporaryRedirect)
		default:
			fmt.Fprint(w, "stored")
		}
	})
	server := origin(t, func(w http.ResponseWriter, r *http.Request) {
		to := map[string]string{
			"/query": storage.URL + "/tool.tgz?s=SECRET", "/path": storage.URL + "/SECRET/tool.tgz", "/none": storage.URL + "/none?s=SECRET",
			"/twice": storage.URL + "/twice?s=SECRET", "/moved": storage.URL + "/k3s-io/releases/v1.2",
			"/own": "/" + strings.Repeat("SECRET", 6), "/latest": "/tag/v2", "/loop": "/loop?again",
		}[r.URL.Path]
		if r.URL.Path == "/cookie" && r.Header.Get("Cookie") != "pass=SECRET" {
			http.SetCookie(w, &http.Cookie{Name: "pass", Value: "SECRET", Path: "/cookie"})
			to = "/cookie"
		}
		if r.URL.Path == "/latest" {
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "SECRET", Path: "/tag"})
		}
		if to == "" {
			fmt.Fprint(w, "stored")
			return
		}
		http.Redirect(w, r, to, http.StatusFound)
	})
	dir := t.TempDir()
	check := func(m *Mirror) {
		t.Helper()
		for path, hops := range map[string][]string{
			"/query": {storage.URL + "/tool.tgz"}, "/path": {storage.URL + "/REDACTED/tool.tgz"}, "/moved": {storage.URL + "/k3s-io/releases/v1.2"},
			"/twice": {storage.URL + "/twice", storage.URL + "/tool.tgz"},
			"/own":   {server.URL + "/REDACTED"}, "/latest": {server.URL + "/tag/v2"}, "/cookie": {server.URL + "/cookie"},
		} {
			got, _ := chase(m, "HEAD", server.URL+path, "Authorization", "Bearer SECRET")
			expect(t, got, "200 ")
			got, visited := chase(m, "GET", server.URL+path)
			if expect(t, got, "200 stored"); !slices.Equal(visited[1:], hops) {
				t.Errorf("%s led through %q, want %q", path, visited[1:], hops)
			}
		}
		expectAtEnd(t, m, server.URL+"/none", "404 ")
		for path, want := range map[string]string{"/latest": "/tag/v2", "/moved": storage.URL + "/k3s-io/releases/v1.2"} {
			if got := ask(m, "GET", server.URL+path).header.Get("Location"); got != want {
				t.Errorf("the unsigned Location %q became %q", want, got)
			}
		}
		if hosts := m.MayHideRedirects(); hosts != nil {
			t.Errorf("a new mirror doubts %q", hosts)
		}
	}
	m := open(t, dir, true)
	check(m)
	got, _ := chase(m, "GET", server.URL+"/loop")
	expectError(t, got.err, "more than 10 redirects")
	server.Close()
	storage.Close()
	check(m)
	check(open(t, dir, true))
	check(open(t, dir, false))
	expectAbsent(t, dir, "SECRET")
}

func TestARecordingCompletesAndRefreshesAChain(t *testing.T) {
	var signature, version atomic.Int32
	storage := origin(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != fmt.Sprint("s=", signature.Load()) {
			http.Error(w, "expired", http.StatusForbidden)
			return
		}
		fmt.Fprint(w, "version ", version.Load())
	})
	server := origin(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, fmt.Sprint(storage.URL, "/o?s=", signature.Add(1)), http.StatusFound)
	})
	dir := t.TempDir()
	masked := ask(open(t, dir, true), "GET", server.URL).header.Get("Location") // This client does not follow.
	expectMiss(t, ask(open(t, dir, true), "GET", masked))
	expectAtEnd(t, open(t, dir, true), server.URL, "200 version 0")

	write(t, (&store{dir: dir}).bodyPath(fmt.Sprintf("%x", sha256.Sum256([]byte("version 0")))), "damaged")
	expectAtEnd(t, open(t, dir, true), server.URL, "200 version 0")

	version.Store(1)
	expectAtEnd(t, open(t, dir, true), server.URL, "200 version 0")
	if err := os.RemoveAll(filepath.Join(dir, "responses", strings.ReplaceAll(server.Listener.Addr().String(), ":", "_"))); err != nil {
		t.Fatal(err)
	}
	expectAtEnd(t, open(t, dir, true), server.URL, "200 version 1")
	expectAtEnd(t, open(t, dir, false), server.URL, "200 version 1")
}

func TestARegistryThatRedirects(t *testing.T) {
	behind := origin(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/Grant7" {
			fmt.Fprint(w, `{"token": "SECRET"}`)
			return
		}
		w.Header().Set("Content-Type", r.Header.Get("Accept"))
		fmt.Fprint(w, "as ", r.Header.Get("Accept"))
	})
	front := origin(t, func(w http.ResponseWriter, r *http.Request) {
		to := strings.NewReplacer("/v2/", "/v2/Region7/", "/token", "/Grant7").Replace(r.URL.Path)
		http.Redirect(w, r, behind.URL+to, http.StatusTemporaryRedirect)
	})
	manifest, dir := front.URL+"/v2/app/manifests/1", t.TempDir()
	m := open(t, dir, true)
	expectAtEnd(t, m, manifest, "200 as a/index", "Accept", "a/index")
	expectAtEnd(t, m, manifest, "200 as a/image", "Accept", "a/image")
	expectAtEnd(t, m, front.URL+"/token", `200 {"token": "SECRET"}`)
	got, _ := chase(m, "GET", fmt.Sprintf("%s/v2/app/blobs/sha256:%x", front.URL, sha256.Sum256(nil)))
	expectError(t, got.err, "not stored")

	m = open(t, dir, false)
	expectAtEnd(t, m, manifest, "200 as a/index", "Accept", "a/index")
	expectAtEnd(t, m, manifest, "200 as a/image", "Accept", "a/new, a/image")
	expectAbsent(t, dir, "SECRET")
}
