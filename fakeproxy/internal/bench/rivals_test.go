//go:build bench

// Package bench measures the proxygate binary beside other proxies, on loopback. It needs Linux.
package bench

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/elazarl/goproxy"
	"github.com/prometheus/procfs"
)

var (
	binary = flag.String("proxygate", "", "the binary to measure")
	bare   = flag.String("bare", "", "be a bare goproxy on this address, instead of measuring")
	// otherBinaries are further builds of proxygate, such as an earlier release.
	otherBinaries []string
)

func TestMain(m *testing.M) {
	flag.Func("rival", "also measure the proxygate binary at this absolute `path`; may be repeated", func(path string) error {
		if !filepath.IsAbs(path) {
			return errors.New("the path must be absolute, as go test changes the folder")
		}
		otherBinaries = append(otherBinaries, path)
		_, err := exec.LookPath(path)
		return err
	})
	flag.Parse()
	if *bare != "" {
		proxy := goproxy.NewProxyHttpServer()
		proxy.Tr.MaxIdleConnsPerHost = 256 // with Go's 2 it would mostly be dialling
		log.Fatal(http.ListenAndServe(*bare, proxy))
	}
	if *binary == "" {
		log.Fatal("-proxygate is not set: run make bench-proxy")
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rival is a running proxy.
type rival struct {
	name, addr, dir string
	caFile          string // set if it intercepts
	cmd             *exec.Cmd
	exited          chan struct{}
}

func newRival(t *testing.T, name string) *rival {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	// Squid drops root, and must still reach its folder.
	dir := must(os.MkdirTemp("", "proxygate-bench-"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err := os.Chmod(dir, 0o777|os.ModeSticky); err != nil {
		t.Fatal(err)
	}
	return &rival{name: name, addr: l.Addr().String(), dir: dir, exited: make(chan struct{})}
}

func (r *rival) port() string {
	_, port, _ := net.SplitHostPort(r.addr)
	return port
}

func (r *rival) file(name, text string) string {
	path := filepath.Join(r.dir, name)
	must(0, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (r *rival) start(t *testing.T, program string, args ...string) *rival {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		program = filepath.Join("/usr/sbin", program)
	}
	output := must(os.Create(filepath.Join(r.dir, "output")))
	defer output.Close()
	r.cmd = exec.Command(program, args...)
	r.cmd.Env = []string{"HOME=" + r.dir, "PATH=/usr/bin:/bin"}
	r.cmd.Stdout, r.cmd.Stderr = output, output
	if err := r.cmd.Start(); err != nil {
		t.Fatalf("%s: %v", r.name, err)
	}
	go func() {
		_ = r.cmd.Wait()
		close(r.exited)
	}()
	t.Cleanup(r.stop)
	for end := time.Now().Add(time.Minute); time.Now().Before(end); {
		if conn, err := net.Dial("tcp", r.addr); err == nil {
			_ = conn.Close()
			return r
		}
		select {
		case <-r.exited:
			end = time.Time{}
		case <-time.After(50 * time.Millisecond):
		}
	}
	t.Fatalf("%s did not start:\n%s", r.name, must(os.ReadFile(output.Name())))
	return nil
}

func (r *rival) stop() {
	_ = r.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-r.exited:
	case <-time.After(2 * time.Minute):
		_ = r.cmd.Process.Kill()
		<-r.exited
	}
}

func (r *rival) cpu() time.Duration {
	return time.Duration(must(must(procfs.NewProc(r.cmd.Process.Pid)).Stat()).CPUTime() * float64(time.Second))
}

// peakMegabytes is the most that the process has ever had resident.
func (r *rival) peakMegabytes() float64 {
	return float64(must(must(procfs.NewProc(r.cmd.Process.Pid)).NewStatus()).VmHWM) / 1e6
}

// In the functions below, an originCA turns interception on.

// proxygates starts the binary to measure, and then each -rival.
func proxygates(t *testing.T, originCA string) []*rival {
	all := []*rival{proxygate(t, "proxygate", *binary, originCA)}
	for i, path := range otherBinaries {
		name := fmt.Sprint("rival ", i+1)
		fmt.Printf("  %s is %s\n", name, path)
		all = append(all, proxygate(t, name, path, originCA))
	}
	return all
}

func proxygate(t *testing.T, name, path, originCA string) *rival {
	r := newRival(t, name)
	args := []string{"proxy", "--listen", r.addr, "--forward", "--out", r.dir}
	if originCA != "" {
		r.caFile = filepath.Join(r.dir, "ca.pem")
		args = append(args, "--intercept", "--origin-ca", originCA)
	}
	return r.start(t, path, args...)
}

func mitmproxy(t *testing.T, originCA string, args ...string) *rival {
	r := newRival(t, "mitmproxy")
	args = append(args, "-q", "--listen-host", "127.0.0.1", "-p", r.port(), "--set", "confdir="+r.dir)
	if originCA != "" {
		r.caFile = filepath.Join(r.dir, "mitmproxy-ca-cert.pem")
		args = append(args, "--set", "ssl_verify_upstream_trusted_ca="+originCA)
	}
	return r.start(t, "mitmdump", args...)
}

func bareGoproxy(t *testing.T) *rival {
	r := newRival(t, "bare goproxy")
	return r.start(t, must(os.Executable()), "-bare", r.addr)
}

func squid(t *testing.T) *rival {
	r := newRival(t, "squid")
	return r.start(t, "squid", "-N", "-n", "bench"+strconv.Itoa(os.Getpid()), "-f", r.file("squid.conf", fmt.Sprintf(`http_port %s
http_access allow all
cache deny all
access_log stdio:%[2]s/access.log
buffered_logs on
cache_log %[2]s/cache.log
pid_filename none
netdb_filename none
pinger_enable off
dns_nameservers 127.0.0.1
visible_hostname bench
shutdown_lifetime 0 seconds
`, r.addr, r.dir)))
}

func tinyproxy(t *testing.T) *rival {
	r := newRival(t, "tinyproxy")
	return r.start(t, "tinyproxy", "-d", "-c", r.file("tinyproxy.conf", "Listen 127.0.0.1\nPort "+r.port()+"\nTimeout 60\nMaxClients 200\nLogLevel Critical\n"))
}
