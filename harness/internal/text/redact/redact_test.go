package redact

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

const password = `p@ s/'"\é%$&😀x`

func inChunks(t *testing.T, r *Redactor, text string, size int) string {
	t.Helper()
	var out strings.Builder
	w := r.Writer(&out)
	for ; text != ""; text = text[min(size, len(text)):] {
		if _, err := w.Write([]byte(text[:min(size, len(text))])); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEverySpellingIsMasked(t *testing.T) {
	inJSON := func(s string) string {
		quoted, _ := json.Marshal(s)
		return string(quoted[1 : len(quoted)-1])
	}
	r := New("ci", password)
	for name, spelt := range map[string]string{
		"plain":         password,
		"query":         url.QueryEscape(password),
		"path":          url.PathEscape(password),
		"lower hex":     strings.ToLower(url.QueryEscape(password)),
		"partial":       strings.Replace(password, "@", "%40", 1),
		"encoded twice": url.QueryEscape(escapeReserved(password)),
		"systemd":       strings.ReplaceAll(escapeReserved(password), "%", "%%"),
		"JSON":          inJSON(password),
		"JSON twice":    inJSON(inJSON(password)),
		"Python JSON":   `p@ s/'\"\\\u00e9%$&\ud83d\ude00x`,
		"Python bytes":  `p@ s/\'"\\\xc3\xa9%$&\xf0\x9f\x98\x80x`,
		"Python ascii":  `p@ s/\'"\\\xe9%$&\U0001f600x`,
		"Go":            strings.Trim(strconv.QuoteToASCII(password), `"`),
		"printf %q":     `p@\ s/\'\"\\\303\251%\$\&😀x`,
		"bash -x":       strings.ReplaceAll(password, "'", `'\''`),
		"shlex in JSON": inJSON(strings.ReplaceAll(password, "'", `'"'"'`)),
		"HTML":          html.EscapeString(password),
	} {
		text, want := "a "+spelt+" z", "a "+Mask+" z"
		if got := r.String(text); got != want {
			t.Errorf("%s: got %q", name, got)
		}
		if got := inChunks(t, r, text, 1); got != want {
			t.Errorf("%s, byte by byte: got %q", name, got)
		}
		if !r.Contains([]byte(text)) || r.Contains([]byte(strings.Replace(text, "p", "q", 1))) {
			t.Errorf("%s: Contains does not tell it from a near miss", name)
		}
	}
}

func TestBase64AtAnyAlignment(t *testing.T) {
	for _, secret := range []string{password, "p@ss", "???>>>~"} {
		r := New("ci", secret)
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			for _, before := range []string{"", "a", "ab", "ci:", "other:", "http://ci:"} {
				for _, after := range []string{"", "\n", "@proxy:3128"} {
					text := encoding.EncodeToString([]byte(before + secret + after))
					for _, text := range []string{text, text[:5] + "\n" + text[5:]} {
						if got := r.String(text); !strings.Contains(got, Mask) {
							t.Errorf("%q+%q+%q: got %q", before, secret, after, got)
						}
					}
					if other := encoding.EncodeToString([]byte(before + secret[:len(secret)-1] + "!" + after)); r.Contains([]byte(other)) {
						t.Errorf("%q is taken for %q", other, secret)
					}
				}
			}
		}
	}
	if got := New("ci", "pw").String("Basic Y2k6cHc="); got != "Basic "+Mask+"=" {
		t.Errorf("a short password: got %q", got)
	}
}

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		"http://u:secret@h:3128/x":        "http://u:REDACTED@h:3128/x",
		"a=http://u:s@t@h b=ftp://:x@y":   "a=http://u:REDACTED@h b=ftp://:REDACTED@y",
		"http://h:80/a@b":                 "http://h:80/a@b",
		"ssh://git@h:22":                  "ssh://git@h:22",
		`{"a":"http://h:80","b":"x@y"} :`: `{"a":"http://h:80","b":"x@y"} :`,
	} {
		for _, r := range []*Redactor{nil, New("", ""), New("ci", password)} {
			if got, streamed := r.String(text), inChunks(t, r, text, 1); got != want || streamed != want {
				t.Errorf("%q: got %q and %q", text, got, streamed)
			}
		}
	}
}

func TestWriterHoldsNoFinishedLine(t *testing.T) {
	var out strings.Builder
	_, _ = New("ci", "p@ss").Writer(&out).Write([]byte("fetching http://a.test.\n"))
	if out.String() != "fetching http://a.test.\n" {
		t.Errorf("got %q", out.String())
	}
}

func FuzzWriterAgreesWithString(f *testing.F) {
	f.Add("p@ss", "x p%40ss http://a:b@c cEBzcw==", uint8(3))
	f.Add(`\\\\\\\\\\\\x`, strings.Repeat(`\`, 200), uint8(50))
	f.Fuzz(func(t *testing.T, secret, text string, size uint8) {
		r := New("ci", secret)
		if got, want := inChunks(t, r, text, int(size)+1), r.String(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if secret != "" && !r.Contains([]byte(text+secret)) {
			t.Error("the password was not found")
		}
	})
}
