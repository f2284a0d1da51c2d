//go:build programs

package settings

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

// The tests of this file give one text to a reader and to the real program. Only loopback is dialled.

const refused = "(the file is refused)"

// ours is the value in force, by our reader, of the last setting with that meaning.
func ours(t *testing.T, root string, meanings ...evidence.Meaning) (value string) {
	snapshot := read(t, Options{Root: root})
	if len(snapshot.Unread) > 0 {
		return refused
	}
	for _, holder := range snapshot.Holders {
		for _, setting := range holder.Settings {
			if inForce(setting) && slices.Contains(meanings, setting.Meaning) {
				value = setting.Value
			}
		}
	}
	return value
}

// theirs runs a program whose home is the tree's /root, and gives what it prints.
func theirs(t *testing.T, root string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env = []string{"HOME=" + root + "/root", "PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8"}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		t.Logf("%s: %s", args[0], exit.Stderr)
		return refused
	}
	must(t, err)
	return strings.TrimSuffix(string(out), "\n")
}

// compare writes each text, with § for the proxy's URL, as the file.
func compare(t *testing.T, file, proxy string, texts []string, values func(t *testing.T, root string) (got, want string)) {
	for _, text := range texts {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			root := files{file: strings.ReplaceAll(text, "§", proxy)}.write(t)
			if got, want := values(t, root); got != want {
				t.Errorf("%q: we read %q, the program %q", text, got, want)
			}
		})
	}
}

var iniBodies = []string{
	"proxy=§", "proxy = § \r\n", "proxy: §", "PROXY=§", "proxy=§ # note", "proxy=§ ; note", "# proxy=§\n; proxy=§", "proxy=\"§\"", "proxy='§'", "proxy=\"§",
	"proxy=\n §", "proxy=§\n more", "proxy=§\n\n more", "proxy=§\n\n\n", "proxy=§\n# note\n more", "proxy=§\n # note\n", "proxy=§\\\nb=c", "a=b\n proxy=§", " proxy=§",
	"a=b\n\n proxy=§", "a=b\n# note\n proxy=§", " a=b\n proxy=§", "\tproxy\t=\t§\t", "proxy=http://old\nproxy=§", "proxy=§\nproxy=", "proxy=§\nPROXY=http://new", "proxy=§\nword", "=a\nproxy=§",
	"proxy=§\n[other]\n[HEAD]\na=b", "proxy=§\n[other] # note", "proxy=§\n[other] text", "proxy=§\n[other", "proxy=§\n[]", "proxy=§\n [other]", "a=b\rproxy=§\n", "proxy=http://u:p%40@h",
}

func iniTexts(head string) []string {
	texts := []string{"\ufeff[HEAD]\nproxy=§", "proxy=§\n[HEAD]", "[HEAD]\rproxy=§\r", "[HEAD]\r\nproxy=§\r\n", "[HEAD] # [note]\nproxy=§", " [HEAD]\nproxy=§"}
	for _, body := range iniBodies {
		texts = append(texts, "[HEAD]\n"+body)
	}
	for i := range texts {
		texts[i] = strings.ReplaceAll(texts[i], "HEAD", head)
	}
	return texts
}

const someProxy = "http://proxy.test:3128"

func TestProgramPip(t *testing.T) {
	const script = `
from pip._internal.commands import create_command
print(create_command("download").parse_args([])[0].proxy)`
	texts := append(iniTexts("global"), "[global]\n--proxy=§", "[download]\nproxy=§", "[GLOBAL]\nproxy=§", "[other]\nproxy=§", "[DEFAULT]\nproxy=§\n[global]")
	compare(t, "root/.config/pip/pip.conf", someProxy, texts, func(t *testing.T, root string) (string, string) {
		return ours(t, root, evidence.AllProxy), theirs(t, root, "/usr/bin/python3", "-c", script)
	})
}

func TestProgramDnf(t *testing.T) {
	const script = `
import sys, dnf.conf
conf = dnf.conf.Conf()
conf.read(sys.argv[1])
print(conf.proxy or "")`
	compare(t, "etc/dnf/dnf.conf", someProxy, iniTexts("main"), func(t *testing.T, root string) (string, string) {
		return ours(t, root, evidence.AllProxy), theirs(t, root, "/usr/bin/python3", "-c", script, root+"/etc/dnf/dnf.conf")
	})
}

// route serves as both origin and proxy, and answers with the part that it played.
func route(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.IsAbs() {
			_, _ = w.Write([]byte("proxy"))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// routes says for both sides whether the proxy is used.
func routes(url string, args ...string) func(*testing.T, string) (string, string) {
	return func(t *testing.T, root string) (got, want string) {
		if ours(t, root, evidence.AllProxy, evidence.HTTPProxy) == url && !slices.Contains(strings.Split(ours(t, root, evidence.NoProxy), ","), "127.0.0.1") {
			got = "proxy"
		}
		return got, strings.TrimSuffix(theirs(t, root, append(args, url)...), refused)
	}
}

func TestProgramCurl(t *testing.T) {
	url := route(t)
	compare(t, "root/.curlrc", url, []string{
		"proxy=§", "proxy = \"§\"\r\n", "proxy: §", "proxy §\r\n", "\ufeffproxy=§", "\ufeff\nproxy=§", "PROXY=§", "--PROXY §", "--proxy §", "--proxy=§", "-x §", "-x§", "-x=§", "-sx §", "-sSx§", "-Ax §", "x §",
		"proxy='§'", "proxy=§ # note", "# proxy=§", " \tproxy=§", "proxy=\"§", "proxy=§\\\n/", "proxy==:§", "proxy=§\nproxy=\"\"", "proxy=§\nproxy=", "proxy=§\nproxy", "bad\nproxy=§", "http_proxy=§",
		"proxy1.0=§", "proxy=§\nnoproxy=a,127.0.0.1", "proxy=§\nnoproxy=a, 127.0.0.1", "proxy=§\nnoproxy=\"a,127.0.0.1\"", "proxy=§\nno_proxy=127.0.0.1", "proxy=§\nnoproxy=127.0.0.1\nnoproxy=a", "silent\rproxy=§\r",
	}, routes(url, "curl", "-sm5"))
}

func TestProgramWget(t *testing.T) {
	url := route(t)
	compare(t, "root/.wgetrc", url, []string{
		"http_proxy=§", " http_proxy = § \r\n", "HTTP-PROXY=§", "httpproxy=§", "h_t-tpproxy=§", "\ufeffhttp_proxy=§", "\ufeff# note\nhttp_proxy=§", "http_proxy=\"§\"", "http_proxy=§ # note", "# http_proxy=§",
		"http_proxy §", "export http_proxy=§", "http_proxy=§\\\n/", "proxy=§", "all_proxy=§", "bad\nhttp_proxy=§", "http_proxy=§\nhttp_proxy=", "http_proxy=§\nuse_proxy=OFF", "use_proxy=no\nhttp_proxy=§\nuse_proxy=1",
		"http_proxy=§\nuse_proxy=false", "http_proxy=§\nno_proxy=a,127.0.0.1", "http_proxy=§\nno_proxy=127.0.0.1\nno_proxy=a", "http_proxy=§\nno_proxy=127.0.0.1\nno_proxy=\nno_proxy=a",
	}, routes(url, "wget", "-qO-", "-t1", "-T5"))
}

func TestProgramDockerClient(t *testing.T) {
	// This daemon names a container after the proxy that the client gives it.
	daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var container struct{ Env []string }
		_ = json.NewDecoder(r.Body).Decode(&container)
		id := ""
		for _, setting := range FromEnviron(container.Env) {
			id = setting.Value
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"Id": id})
	}))
	t.Cleanup(daemon.Close)
	const plain = `{"proxies": {"default": {"httpProxy": "§"}}}`
	texts := []string{
		plain, "\ufeff" + plain, plain + "\r\n", plain + " text", plain + plain, "// note\n" + plain, "", `{"Proxies": {"default": {"HTTPPROXY": "§"}}}`, `{"proxies": {"default": {"http-proxy": "§"}}}`,
		`{"proxies": {"Default": {"httpProxy": "§"}}}`, `{"proxies": {"httpProxy": "§"}}`, `{"proxies": {"default": {"httpProxy": "a", "httpProxy": "§"}}}`, `{"proxies": {"default": {"httpProxy": "§",}}}`,
		`{"proxies": {"default": {"httpProxy": null}}}`, `{"proxies": {"default": {"httpProxy": "§"}, "default": {}}}`,
	}
	compare(t, "root/.docker/config.json", someProxy, texts, func(t *testing.T, root string) (got, want string) {
		want = theirs(t, root, "docker", "--host", "tcp://"+daemon.Listener.Addr().String(), "create", "image")
		// Docker warns of a bad file, and goes on without it.
		return strings.TrimSuffix(ours(t, root, evidence.HTTPProxy), refused), want
	})
}
