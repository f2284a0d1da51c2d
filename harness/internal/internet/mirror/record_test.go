package mirror

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestRecordsOnceThenReplaysOffline(t *testing.T) {
	var fetches atomic.Int32
	server := origin(t, func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		if user, password, _ := r.BasicAuth(); user != "ci" || password != "SECRET" || r.Header.Get("Range")+r.Header.Get("Accept-Encoding") != "" {
			t.Errorf("the origin got %v", r.Header)
		}
		w.Header().Set("Set-Cookie", "session=SECRET")
		w.Header().Set("X-Session", "SECRET")
		w.Header().Set("Link", `</next?access_token=SECRET>; rel="next"`)
		w.Header().Set("Content-Encoding", "gzip") // Not unpacked: checksums are of what was sent.
		fmt.Fprint(w, "body of "+r.URL.Path)
	})
	dir := t.TempDir()
	m := open(t, dir, true)
	withUser := strings.Replace(server.URL, "//", "//ci:SECRET@", 1)
	expect(t, ask(m, "GET", withUser+"/get?private_token=SECRET", "Accept-Encoding", "br"), "200 body of /get")
	expect(t, ask(m, "HEAD", withUser+"/head"), "200 ")
	expect(t, ask(m, "GET", withUser+"/range", "Range", "bytes=0-3"), "206 body")
	expect(t, ask(m, "GET", server.URL+"/head"), "200 body of /head")
	if fetches.Load() != 3 {
		t.Errorf("%d fetches for 3 URLs", fetches.Load())
	}
	server.Close()
	for _, path := range []string{"/get", "/head", "/range"} {
		got := ask(open(t, dir, false), "GET", server.URL+path)
		expect(t, got, "200 body of "+path)
		if got.header.Get("Content-Encoding") != "gzip" {
			t.Errorf("%s lost its encoding", path)
		}
	}
	expectAbsent(t, dir, "SECRET", "Y2k6")
}

func TestRecordsThroughTheHostsProxy(t *testing.T) {
	proxy := origin(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "proxied ", r.RequestURI) })
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "http_proxy": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		t.Setenv(name, value)
	}
	expect(t, ask(open(t, t.TempDir(), true), "GET", "http://dl.example.test/a"), "200 proxied http://dl.example.test/a")
}

func TestRecordsOverTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) }))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	expectError(t, ask(open(t, t.TempDir(), true), "GET", server.URL).err, "certificate")
	m := open(t, t.TempDir(), true)
	m.upstream.transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	expect(t, ask(m, "GET", server.URL), "200 HTTP/2.0")
}

func TestFailuresAreNotStored(t *testing.T) {
	const blob = "/v2/a/blobs/sha256:"
	var healthy atomic.Bool
	server := origin(t, func(w http.ResponseWriter, r *http.Request) {
		status, err := strconv.Atoi(r.URL.Path[1:])
		switch {
		case healthy.Load():
			fmt.Fprint(w, "right")
		case err == nil:
			w.WriteHeader(status)
		case strings.HasPrefix(r.URL.Path, blob):
			fmt.Fprint(w, "wrong")
		default:
			if r.URL.Path == "/short" {
				w.Header().Set("Content-Length", "5")
			}
			fmt.Fprint(w, "ri")
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
	})
	dir := t.TempDir()
	m := open(t, dir, true)
	broken := []string{"/short", "/chunked", fmt.Sprintf("%s%x", blob, sha256.Sum256([]byte("right")))}
	for _, path := range broken {
		expectError(t, ask(m, "GET", server.URL+path).err, "not stored")
	}
	for _, status := range []string{"401", "403", "429", "500", "503"} {
		expect(t, ask(m, "GET", server.URL+"/"+status), status+" ")
	}
	if files := contents(t, dir); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
	expect(t, ask(m, "GET", server.URL+"/404"), "404 ")
	expect(t, ask(open(t, dir, false), "GET", server.URL+"/404"), "404 ")
	healthy.Store(true)
	for _, path := range append(broken, "/503", "/404") {
		expect(t, ask(m, "GET", server.URL+path), "200 right")
		expect(t, ask(open(t, dir, false), "GET", server.URL+path), "200 right")
	}
}

// halting sends "first", and " second" once proceed is closed.
func halting(t *testing.T) (url string, proceed chan struct{}, fetches *atomic.Int32) {
	proceed, fetches = make(chan struct{}), new(atomic.Int32)
	return origin(t, func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		fmt.Fprint(w, "first")
		w.(http.Flusher).Flush()
		if await(r.Context(), proceed) == nil {
			fmt.Fprint(w, " second")
		}
	}).URL, proceed, fetches
}

// beginReading returns a body of which "firs" has been read.
func beginReading(t *testing.T, m *Mirror, url string) io.ReadCloser {
	t.Helper()
	resp, err := m.RoundTrip(httptest.NewRequest(http.MethodGet, url, nil))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadFull(resp.Body, make([]byte, 4)); err != nil {
		t.Fatal(err)
	}
	return resp.Body
}

func TestClientsShareADownloadAndReadItAsItArrives(t *testing.T) {
	url, proceed, fetches := halting(t)
	dir := t.TempDir()
	m := open(t, dir, true)
	beginReading(t, m, url).Close() // The one who began it leaves.
	stayed := beginReading(t, m, url)
	defer stayed.Close()
	expectMiss(t, ask(open(t, dir, false), "GET", url))
	close(proceed)
	if rest, err := io.ReadAll(stayed); string(rest) != "t second" || err != nil || fetches.Load() != 1 {
		t.Errorf("got %q and %v, with %d fetches", rest, err, fetches.Load())
	}
	expect(t, ask(open(t, dir, false), "GET", url), "200 first second")
}

func TestAnInterruptedRecordingLeavesNothing(t *testing.T) {
	url, _, _ := halting(t)
	dir := t.TempDir()
	m := open(t, dir, true)
	body := beginReading(t, m, url)
	defer body.Close()
	m.Close()
	_, err := io.ReadAll(body)
	expectError(t, err, "not stored")

	// What a killed process leaves goes once it cannot be a live download.
	old, live := filepath.Join(dir, scratchName, "part-old"), filepath.Join(dir, scratchName, "part-live")
	write(t, old, "fir")
	write(t, live, "fir")
	if err := os.Chtimes(old, time.Time{}, time.Now().Add(-2*abandonedAfter)); err != nil {
		t.Fatal(err)
	}
	open(t, dir, true)
	if files := contents(t, dir); len(files) != 2 || files["tmp/part-live"] == "" {
		t.Errorf("the folder holds %v", files)
	}
	expectMiss(t, ask(open(t, dir, false), "GET", url))
}

func TestRecordersShareAFolder(t *testing.T) {
	body := func(path string) string { return strings.Repeat(path, 20000) }
	server := origin(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, body(r.URL.Path)) })
	dir := filepath.Join(t.TempDir(), "new")
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			m, err := Open(dir, Options{Record: true})
			if err != nil {
				t.Error(err)
				return
			}
			defer m.Close()
			var clients sync.WaitGroup
			for i := range 16 {
				path := "/" + strconv.Itoa(i%4)
				clients.Go(func() {
					if got := ask(m, "GET", server.URL+path); got.err != nil || got.body != body(path) {
						t.Errorf("%s: %d bytes, %v", path, len(got.body), got.err)
					}
				})
			}
			clients.Wait()
		})
	}
	wg.Wait()
	if files := contents(t, dir); len(files) != 1+4+4 {
		t.Errorf("%d files for 4 URLs", len(files))
	}
}

func TestHeadDoesNotDownloadALargeBody(t *testing.T) {
	server := origin(t, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(make([]byte, largeBody+1)))
	})
	dir := t.TempDir()
	for _, m := range []*Mirror{open(t, dir, true), open(t, dir, false)} {
		if got := ask(m, "HEAD", server.URL); got.header.Get("Content-Length") != strconv.Itoa(largeBody+1) {
			t.Errorf("got %v %v", got, got.header)
		}
	}
	expectMiss(t, ask(open(t, dir, false), "GET", server.URL))
}

func TestRegistryHandshakeAndVariants(t *testing.T) {
	tokens := origin(t, func(w http.ResponseWriter, r *http.Request) {
		token := "SECRET-anonymous"
		if _, password, _ := r.BasicAuth(); password == "SECRET" {
			token = "SECRET-member"
		}
		fmt.Fprintf(w, `{"token": %q}`, token)
	})
	server := origin(t, func(w http.ResponseWriter, r *http.Request) {
		who, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer SECRET-")
		switch {
		case r.URL.Path == "/settings.json":
			fmt.Fprint(w, `{"token": "example"}`)
		case who == "member" || who == "anonymous" && !strings.Contains(r.URL.Path, "private"):
			media, _, _ := strings.Cut(r.Header.Get("Accept"), ",")
			w.Header().Set("Content-Type", media)
			fmt.Fprint(w, "as ", media)
		default:
			w.Header().Set("Www-Authenticate", `Bearer realm="`+tokens.URL+`/grant",service="r",scope="repository:a:pull"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	public, private, grant := server.URL+"/v2/public/manifests/1", server.URL+"/v2/private/manifests/1", tokens.URL+"/grant?service=r"
	dir := t.TempDir()
	both := func(m *Mirror) {
		t.Helper()
		expect(t, ask(m, "GET", public, "Accept", "a/index, a/image"), "200 as a/index")
		expect(t, ask(m, "GET", public, "Accept", "a/image"), "200 as a/image")
		expect(t, ask(m, "GET", server.URL+"/settings.json"), `200 {"token": "example"}`)
	}
	for range 2 { // The second recording must not be handed the first one's stand-ins.
		m := open(t, dir, true)
		both(m)
		if got := ask(m, "GET", server.URL+"/v2/"); got.status != 401 || got.header.Get("Www-Authenticate") == "" {
			t.Errorf("the ping: %v %v", got, got.header)
		}
		expect(t, ask(m, "GET", private, "Accept", "a/other"), "401 ")
		expect(t, ask(m, "POST", grant), "405 ")
		expect(t, ask(m, "GET", grant, "Authorization", "Basic Y2k6U0VDUkVU"), `200 {"token": "SECRET-member"}`)
		expect(t, ask(m, "GET", private, "Accept", "a/image", "Authorization", "Bearer SECRET-member"), "200 as a/image")
	}
	server.Close()
	tokens.Close()

	m := open(t, dir, false)
	both(m)
	expect(t, ask(m, "GET", server.URL+"/v2/"), "200 {}")
	expect(t, ask(m, "GET", grant), `200 {"token":"REDACTED","access_token":"REDACTED"}`)
	expect(t, ask(m, "GET", private, "Accept", "a/image"), "200 as a/image")
	expect(t, ask(m, "GET", public, "Accept", "a/new", "Accept", "a/index"), "200 as a/index")
	expectMiss(t, ask(m, "GET", public, "Accept", "a/new, a/index;q=0"))
	expectAbsent(t, dir, "SECRET", "Y2k6")
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// BenchmarkHugeBody shows by its B/op that memory does not grow with a body, here one beyond 32 bits.
func BenchmarkHugeBody(b *testing.B) {
	const size = 5 << 30
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		_, _ = io.CopyN(w, zeros{}, size)
	}))
	defer server.Close()
	b.ReportAllocs()
	for b.Loop() {
		dir := b.TempDir()
		for _, record := range []bool{true, false} {
			m, err := Open(dir, Options{Record: record})
			if err != nil {
				b.Fatal(err)
			}
			resp, err := m.RoundTrip(httptest.NewRequest(http.MethodGet, server.URL, nil))
			if err != nil {
				b.Fatal(err)
			}
			if n, err := io.Copy(io.Discard, resp.Body); n != size || err != nil {
				b.Fatalf("%d bytes, %v", n, err)
			}
			resp.Body.Close()
			m.Close()
		}
	}
}
