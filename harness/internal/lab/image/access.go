package image

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/ini.v1"
	"mvdan.cc/sh/v3/syntax"

	"github.com/proxygate/proxygate/fixtures/engine"
)

// access is how the user's machine reaches package mirrors: its proxy, the certificate authorities
// that it trusts, and its pip index. A build borrows these, and the image keeps none of them.
type access struct {
	// env has the proxy variables in lower case, and pip's settings as PIP_ variables.
	env map[string]string
	// authorities are certificates in PEM.
	authorities []byte
	// sources tell the user where each of these came from, should the build fail.
	sources []string
}

func (b builder) findAccess(installer string) (access, error) {
	a := access{env: b.dockerProxies()}
	source := "Docker's client configuration"
	if !namesProxy(a.env) {
		a.env, source = shellProxies(), "the environment"
	}
	if namesProxy(a.env) {
		proxy := cmp.Or(a.env["https_proxy"], a.env["http_proxy"])
		a.sources = append(a.sources, fmt.Sprintf("proxy: %s, from %s", withoutCredentials(proxy), source))
	} else {
		a.sources = append(a.sources, "proxy: none (set https_proxy and http_proxy, or \"proxies\" in Docker's config.json)")
	}

	var pipAuthority string
	if installer == pip {
		settings, err := pipSettings()
		if err != nil {
			return access{}, err
		}
		pipAuthority = settings["PIP_CERT"]
		delete(settings, "PIP_CERT")
		maps.Copy(a.env, settings)
		index := cmp.Or(withoutCredentials(settings["PIP_INDEX_URL"]), "pip's default (set PIP_INDEX_URL for another)")
		a.sources = append(a.sources, "pip index: "+index)
	}
	a.trust(pipAuthority)
	return a, nil
}

func (a access) describe() string {
	return "The build ran with these settings of yours:\n  " + strings.Join(a.sources, "\n  ")
}

// script sets the variables in a POSIX shell.
func (a access) script() ([]byte, error) {
	var script []byte
	for _, name := range slices.Sorted(maps.Keys(a.env)) {
		value, err := syntax.Quote(a.env[name], syntax.LangPOSIX)
		if err != nil {
			return nil, fmt.Errorf("the value of %s: %w", name, err)
		}
		script = fmt.Appendf(script, "export %s=%s\n", name, value)
		if upper := strings.ToUpper(name); upper != name {
			script = fmt.Appendf(script, "export %s=%s\n", upper, value)
		}
	}
	return script, nil
}

// dockerProxies are those that docker build would use on this engine.
func (b builder) dockerProxies() map[string]string {
	config, err := engine.ClientConfig()
	if err != nil {
		b.logf("ignoring Docker's client configuration: %v", err)
	}
	variables := config.ParseProxyConfig(b.engine.Host, nil)
	return proxyVariables(func(name string) string { return *cmp.Or(variables[name], new("")) })
}

func shellProxies() map[string]string { return proxyVariables(os.Getenv) }

func proxyVariables(getenv func(string) string) map[string]string {
	env := map[string]string{}
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy"} {
		if value := strings.TrimSpace(cmp.Or(getenv(name), getenv(strings.ToUpper(name)))); value != "" {
			env[name] = value
		}
	}
	for _, name := range []string{"http_proxy", "https_proxy"} {
		// curl takes a bare host:port, but apt does not.
		if value := env[name]; value != "" && !strings.Contains(value, "://") {
			env[name] = "http://" + value
		}
	}
	return env
}

func namesProxy(env map[string]string) bool {
	return env["http_proxy"] != "" || env["https_proxy"] != ""
}

func withoutCredentials(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "not a valid URL"
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

var systemPipFiles = []string{"/etc/xdg/pip/pip.conf", "/etc/pip.conf"}

// pipSettings returns the user's pip options that say where and how to download, as PIP_ variables.
func pipSettings() (map[string]string, error) {
	home := os.Getenv("HOME")
	// In pip's own order: a later file wins over an earlier one, and the environment wins over all.
	files := append(slices.Clone(systemPipFiles),
		home+"/.pip/pip.conf", home+"/Library/Application Support/pip/pip.conf",
		cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config")+"/pip/pip.conf", os.Getenv("PIP_CONFIG_FILE"))
	if os.Getenv("PIP_CONFIG_FILE") == os.DevNull {
		files = nil
	}
	config := ini.Empty(ini.LoadOptions{Insensitive: true, AllowPythonMultilineValues: true, IgnoreInlineComment: true})
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			continue
		}
		// The library's own error quotes the line, which may hold a password.
		if config.Append(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))) != nil {
			return nil, fmt.Errorf("pip's configuration %s is not a valid INI file", file)
		}
	}
	inFiles := map[string]string{}
	for _, key := range slices.Concat(config.Section("global").Keys(), config.Section("install").Keys()) {
		inFiles["PIP_"+strings.ToUpper(strings.ReplaceAll(key.Name(), "-", "_"))] = key.Value()
	}
	settings := map[string]string{}
	for _, name := range []string{"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "PIP_PROXY", "PIP_CERT"} {
		if value := cmp.Or(os.Getenv(name), inFiles[name]); value != "" {
			settings[name] = strings.Join(strings.Fields(value), " ")
		}
	}
	return settings, nil
}

// systemBundles are where Debian, Red Hat, SUSE, and Alpine or macOS keep the authorities that the machine trusts.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

// trust collects the authorities of the system and of the usual variables. One of them signs for an intercepting proxy.
func (a *access) trust(pipAuthority string) {
	named := append(filepath.SplitList(os.Getenv("SSL_CERT_DIR")),
		os.Getenv("SSL_CERT_FILE"), os.Getenv("CURL_CA_BUNDLE"), os.Getenv("REQUESTS_CA_BUNDLE"), pipAuthority)
	var used []string
	seen := map[string]bool{}
	for _, path := range slices.Concat(named, systemBundles) {
		if path == "" || seen[path] {
			continue
		}
		seen[path] = true
		certificates, err := readCertificates(path)
		if err == nil {
			a.authorities = append(a.authorities, certificates...)
			used = append(used, path)
		} else if slices.Contains(named, path) {
			a.sources = append(a.sources, fmt.Sprintf("certificate authorities left out: %v", err))
		}
	}
	a.sources = append(a.sources, fmt.Sprintf("certificate authorities: %s (set SSL_CERT_FILE to add that of an intercepting proxy)",
		strings.Join(append(used, "the image's own"), ", ")))
}

// readCertificates returns the certificates in a PEM file, or in a folder of them. It leaves private keys behind.
func readCertificates(path string) (certificates []byte, err error) {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		files = nil
		for _, entry := range entries {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		data, _ := os.ReadFile(file)
		for block, rest := pem.Decode(bytes.TrimPrefix(data, []byte("\ufeff"))); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				certificates = append(certificates, pem.EncodeToMemory(block)...)
			}
		}
	}
	if certificates == nil {
		return nil, fmt.Errorf("no PEM certificate can be read from %s", path)
	}
	return certificates, nil
}
