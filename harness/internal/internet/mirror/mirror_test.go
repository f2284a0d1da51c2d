package mirror

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func open(t *testing.T, dir string, record bool) *Mirror {
	t.Helper()
	m, err := Open(dir, Options{Record: record})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

func origin(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

func (a answer) String() string {
	if a.err != nil {
		return "error: " + a.err.Error()
	}
	return fmt.Sprint(a.status, " ", a.body)
}

// ask takes headers as names and values in turn.
func ask(m *Mirror, method, rawURL string, headers ...string) answer {
	req := httptest.NewRequest(method, rawURL, nil)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	resp, err := m.RoundTrip(req)
	if err != nil {
		return answer{err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(body), err}
}

func expect(t *testing.T, got answer, want string) {
	t.Helper()
	if got.String() != want {
		t.Errorf("got %.200q, want %q", got, want)
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func expectMiss(t *testing.T, got answer) {
	t.Helper()
	if !errors.Is(got.err, ErrMiss) {
		t.Errorf("got %.200q, want a miss", got)
	}
}

// contents returns the folder's files by relative path.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func expectAbsent(t *testing.T, dir string, secrets ...string) {
	t.Helper()
	for path, data := range contents(t, dir) {
		for _, secret := range secrets {
			if strings.Contains(path+data, secret) {
				t.Errorf("%s holds %q", path, secret)
			}
		}
	}
}

// testdata/v1 is the promise that old mirrors keep working. Never regenerate it.
func TestVersion1IsReadForEver(t *testing.T) {
	m := open(t, "testdata/v1", false)
	const manifest = "https://registry.example.test:5000/v2/app/manifests/1"
	expect(t, ask(m, "GET", "https://dl.example.test/tool"), "200 hello\n")
	expect(t, ask(m, "GET", "https://DL.example.test:443/tool?X-Amz-Signature=1", "Range", "bytes=1-3"), "206 ell")
	expect(t, ask(m, "GET", "https://dl.example.test/tool?v=2&token=abc"), "200 second\n")
	expect(t, ask(m, "GET", "https://dl.example.test/gone"), "404 ")
	expect(t, ask(m, "GET", manifest, "Accept", "application/b, application/a"), "200 {\"for\":\"a or b\"}\n")
	expect(t, ask(m, "GET", manifest, "Accept", "application/b"), "200 {\"for\":\"b\"}\n")
	if got := ask(m, "GET", "https://dl.example.test/latest"); got.status != 302 || got.header.Get("Location") != "/tool" {
		t.Errorf("the redirect: %v %v", got, got.header)
	}
	if got := ask(m, "HEAD", "https://dl.example.test/disk.iso"); got.header.Get("Content-Length") != "5000000000" {
		t.Errorf("the HEAD: %v %v", got, got.header)
	}
	expectMiss(t, ask(m, "GET", "https://dl.example.test/disk.iso"))
	if got := m.MayHideRedirects(); !slices.Equal(got, []string{"dl.example.test", "registry.example.test"}) {
		t.Errorf("the hosts whose redirects may be hidden: %v", got)
	}
	if got := m.Hosts(); !slices.Equal(got, []string{"dl.example.test:443", "registry.example.test:5000"}) {
		t.Errorf("hosts: %v", got)
	}
}

func TestOpen(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{markerName, `{"version": 2}`, "upgrade proxygate"},
		{markerName, `{`, "damaged"},
		{"notes.txt", "", "not a mirror"},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, c.file), c.content)
		for _, record := range []bool{false, true} {
			_, err := Open(dir, Options{Record: record})
			expectError(t, err, c.want, dir)
		}
	}
	missing := filepath.Join(t.TempDir(), "a", "b")
	_, err := Open(missing, Options{})
	expectError(t, err, missing, "no such folder", "--record")
	open(t, missing, true)
	open(t, missing, false)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, m *Mirror, rawURL string, body []byte) (path string) {
	t.Helper()
	if err := m.Put(rawURL, http.Header{"Etag": {`"1"`}, "Set-Cookie": {"c=SECRET"}}, bytes.NewReader(body)); err != nil {
		t.Fatal(err)
	}
	return m.store.bodyPath(fmt.Sprintf("%x", sha256.Sum256(body)))
}

func TestReplayFetchesAndWritesNothing(t *testing.T) {
	server := origin(t, func(http.ResponseWriter, *http.Request) { t.Error("the origin was asked") })
	dir := t.TempDir()
	got := ask(open(t, dir, false), "GET", server.URL+"/tool?password=SECRET")
	expectMiss(t, got)
	expectError(t, got.err, server.URL+"/tool is not", dir, "--record")
	if files := contents(t, dir); len(files) > 0 {
		t.Errorf("replay wrote %v", files)
	}
	expectMiss(t, ask(open(t, dir, true), "POST", server.URL+"/tool"))
}

func TestRangesAndConditions(t *testing.T) {
	dir := t.TempDir()
	m := open(t, dir, false)
	put(t, m, "http://user:SECRET@a.test/f", []byte("0123456789"))
	put(t, m, "http://a.test/same", []byte("0123456789"))
	expect(t, ask(m, "HEAD", "http://a.test/f"), "200 ")
	expect(t, ask(m, "GET", "http://a.test/f", "Range", "bytes=-2"), "206 89")
	expect(t, ask(m, "GET", "http://a.test/f", "Range", "bytes=2-", "If-Range", `"0"`), "200 0123456789")
	expect(t, ask(m, "GET", "http://a.test/f", "If-None-Match", `"1"`), "304 ")
	if got := ask(m, "GET", "http://a.test/f", "Range", "bytes=10-"); got.status != 416 {
		t.Errorf("a range past the end: %v", got)
	}
	expectAbsent(t, dir, "SECRET")
	if files := contents(t, filepath.Join(dir, "blobs")); len(files) != 1 {
		t.Errorf("one body is stored %d times", len(files))
	}
}

func TestDamageIsReportedAndRecordingRepairsIt(t *testing.T) {
	server := origin(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "right") })
	u, _ := url.Parse(server.URL)
	k, _ := keyOf(u, nil)
	for name, spoil := range map[string]func(body, entry string){
		"changed body": func(body, _ string) { write(t, body, "wrong") },
		"short body":   func(body, _ string) { write(t, body, "r") },
		"missing body": func(body, _ string) { os.Remove(body) },
		"cut entry":    func(_, entry string) { write(t, entry, `{"url":`) },
		"stray name":   func(_, entry string) { write(t, entry, `{"status":200,"sha256":"../../mirror.json"}`) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			m := open(t, dir, false)
			body := put(t, m, server.URL, []byte("right"))
			expect(t, ask(m, "GET", server.URL), "200 right")
			spoil(body, m.store.entryPath(k, "", false))
			expectError(t, ask(m, "GET", server.URL).err, "damaged", server.URL, "--record")
			expectError(t, ask(m, "GET", server.URL, "Range", "bytes=0-0").err, "damaged")
			expect(t, ask(open(t, dir, true), "GET", server.URL), "200 right")
			expect(t, ask(m, "GET", server.URL), "200 right")
		})
	}
}

func TestALargeDamagedBodyNeverArrivesWhole(t *testing.T) {
	m := open(t, t.TempDir(), false)
	data := make([]byte, largeBody+1)
	path := put(t, m, "http://a.test/big", data)
	if got := ask(m, "GET", "http://a.test/big"); got.err != nil || len(got.body) != len(data) {
		t.Fatalf("intact: %d bytes, %v", len(got.body), got.err)
	}
	data[0] = 1
	write(t, path, string(data))
	got := ask(m, "GET", "http://a.test/big")
	expectError(t, got.err, "damaged")
	if len(got.body) >= len(data) {
		t.Error("every byte was delivered")
	}
}

func TestCleanQuery(t *testing.T) {
	for _, c := range []struct{ raw, identifying, shown string }{
		{"", "", ""},
		{"b=2&a=1", "?b=2&a=1", "?b=2&a=1"},
		{"v=1&private_token=s&API-Key=s&pass%77ord=s", "?v=1", "?v=1"},
		{"X-Amz-Date=1&X-Amz-Signature=s&X-Goog-Credential=s", "", ""},
		{"Expires=1&Signature=s&Key-Pair-Id=k", "", ""},
		{"expires=1&sp=r", "?expires=1&sp=r", "?expires=1&sp=r"},
		{"key=a&pageToken=b", "?key=a&pageToken=b", "?key=REDACTED&pageToken=REDACTED"},
	} {
		if identifying, shown := cleanQuery(c.raw); identifying != c.identifying || shown != c.shown {
			t.Errorf("%q: got %q and %q", c.raw, identifying, shown)
		}
	}
}

func TestLinkLocalHostsAreRefused(t *testing.T) {
	for host, refused := range map[string]bool{"169.254.0.7": true, "fe80::7": true, "::ffff:169.254.0.7": true, "192.0.2.1": false, "a.test": false} {
		if err := checkHost(host); (err != nil) != refused {
			t.Errorf("%s: %v", host, err)
		}
	}
}

func FuzzKey(f *testing.F) {
	f.Add("https://u:p@A.test:443/a%2Fb?token=1&sig=2#f", "text/*;q=0, a/b")
	f.Add("http://[::1]:8080", "")
	f.Add("http://../..", "*/*")
	f.Fuzz(func(t *testing.T, rawURL, accept string) {
		u, err := url.Parse(rawURL)
		if err != nil {
			return
		}
		k, err := keyOf(u, http.Header{"Accept": {accept}})
		if err != nil {
			return
		}
		path := (&store{dir: "m"}).entryPath(k, k.accept, false)
		if filepath.Dir(filepath.Dir(path)) != filepath.Join("m", "responses") {
			t.Errorf("%q is stored at %s", rawURL, path)
		}
	})
}

func FuzzChallenge(f *testing.F) {
	f.Add(`Bearer realm="https://a.test/token",service="a",scope="repository:x:pull,push"`)
	f.Add(`bearer realm=http://a.test, error="x`)
	f.Add(`Basic realm="file:///etc"`)
	f.Fuzz(func(t *testing.T, challenge string) {
		if u, ok := tokenURL(challenge); ok && (u.Host == "" || !strings.HasPrefix(u.Scheme, "http")) {
			t.Errorf("%q gave %s", challenge, u)
		}
	})
}
