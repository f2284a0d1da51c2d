package mirror

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// fetchFrom sends a request whose first line has these words, as git does.
func fetchFrom(m *Mirror, rawURL, words, rest string, compress bool) answer {
	var body bytes.Buffer
	text := fmt.Sprintf("%04x%s\n%s", len(words)+5, words, rest)
	req := httptest.NewRequest(http.MethodPost, rawURL, &body)
	req.Header.Set("Content-Type", gitRequestType)
	if compress {
		req.Header.Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(&body)
		_, _ = io.WriteString(packer, text)
		_ = packer.Close()
	} else {
		body.WriteString(text)
	}
	resp, err := m.RoundTrip(req)
	if err != nil {
		return answer{err: err}
	}
	defer resp.Body.Close()
	got, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(got), err}
}

func TestAGitFetchIsStoredByWhatItAsksFor(t *testing.T) {
	server := origin(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method != http.MethodPost || r.Header.Get("Content-Type") != gitRequestType {
			t.Errorf("the origin got %s with %v", r.Method, r.Header)
		}
		fmt.Fprint(w, "shallow: ", bytes.Contains(body, []byte("deepen 1")))
	})
	const whole, shallow = "00000009done\n", "000cdeepen 100000009done\n"
	dir, target := t.TempDir(), server.URL+"/app.git/git-upload-pack"
	recording := open(t, dir, true)
	expect(t, fetchFrom(recording, target, "want aaaa ofs-delta agent=git/2.39.5", whole, false), "200 shallow: false")
	expect(t, fetchFrom(recording, target, "want aaaa ofs-delta agent=git/2.39.5", shallow, true), "200 shallow: true")
	expectMiss(t, fetchFrom(recording, server.URL+"/app.git/git-receive-pack", "aaaa bbbb refs/heads/main", "0000", false))
	server.Close()

	m := open(t, dir, false)
	expect(t, fetchFrom(m, target, "want aaaa no-progress ofs-delta agent=git/2.47.3", whole, true), "200 shallow: false")
	expect(t, fetchFrom(m, target, "want aaaa ofs-delta", shallow, false), "200 shallow: true")
	expectMiss(t, fetchFrom(m, target, "want bbbb ofs-delta", whole, false))
	expectMiss(t, fetchFrom(m, target, "want aaaa", whole, false))
	expectMiss(t, ask(m, "GET", target))
}

func TestAMovedRepositoryKeepsItsURLUnlessThatMayBeSigned(t *testing.T) {
	const refs = "/info/refs?" + gitRefsQuery
	moves := map[string]string{
		"/renamed": "http://git.example.test/Team/App.git" + refs,
		"/signed":  "http://git.example.test/app.git" + refs + "&sig=SECRET",
		"/opaque":  "http://git.example.test/" + strings.Repeat("SECRET", 6) + refs,
	}
	server := origin(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, moves[strings.TrimSuffix(r.URL.Path, "/info/refs")], http.StatusMovedPermanently)
	})
	dir := t.TempDir()
	for from, to := range moves {
		got := ask(open(t, dir, true), "GET", server.URL+from+refs).header.Get("Location")
		if (got == to) != (from == "/renamed") {
			t.Errorf("%s leads to %s", from, got)
		}
	}
	expectAbsent(t, dir, "SECRET")
}
