package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/author/kubespray"
	"github.com/proxygate/proxygate/harness/internal/internet/mirror"
)

func versionsOf(text string) (versions []kubespray.Version) {
	for word := range strings.FieldsSeq(text) {
		v, _ := kubespray.ParseVersion(word)
		versions = append(versions, v)
	}
	return versions
}

func TestChoose(t *testing.T) {
	available := versionsOf("1.32.3 1.33.2 1.33.4 1.34.0 1.34.3")
	for supported, want := range map[string]string{
		"1.33.2 1.33.4 1.34.3 1.35.0": "[1.33.4 1.34.3] <nil>",
		"1.34.0 1.34.3 1.35.0":        "[1.33.4 1.34.0 1.34.3] <nil>",
		"1.32.3":                      "[1.32.3] <nil>",
		"1.35.0 1.36.0":               "[] conda-forge has none of the checkout's Kubernetes versions, 1.35.0 to 1.36.0",
	} {
		if got := fmt.Sprintln(choose(versionsOf(supported), available)); got != want+"\n" {
			t.Errorf("%s: got %s, want %s", supported, got, want)
		}
	}
}

func TestOnlyAnAssemblyIsReplaced(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		add         string
		replaceable bool
	}{{"mirror.json", false}, {kubespray.AssemblyFile, true}} {
		if err := os.WriteFile(filepath.Join(dir, c.add), nil, 0o644); err != nil {
			t.Fatal(err)
		}
		if err := checkReplaceable(dir); (err == nil) != c.replaceable {
			t.Errorf("with %s: %v", c.add, err)
		}
	}
}

func TestPauseEndsOnlyWhenAskedForItsVersion(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "catatonit"), []byte("#!/bin/sh\necho waiting \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	for arg, want := range map[string]string{"": "waiting -P\n", "-v": ""} {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", pause, "pause", arg)
		cmd.Env = []string{"PATH=" + dir}
		if got, err := cmd.Output(); err != nil || string(got) != want {
			t.Errorf("pause %s: got %q and %v, want %q", arg, got, err, want)
		}
	}
}

func TestAnImageIsServedByTagAndByDigest(t *testing.T) {
	dir := t.TempDir()
	filled, err := mirror.Open(dir, mirror.Options{Record: true})
	if err != nil {
		t.Fatal(err)
	}
	defer filled.Close()
	if err := (&assembler{mirror: filled}).putImage("registry.example.test", "tool", "v1", files{"tool": {text: "hello"}}); err != nil {
		t.Fatal(err)
	}
	replay, err := mirror.Open(dir, mirror.Options{})
	if err != nil {
		t.Fatal(err)
	}
	get := func(reference string) (digest string) {
		response, err := (&http.Client{Transport: replay}).Get("https://registry.example.test/v2/tool/manifests/" + reference)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if digest = response.Header.Get("Docker-Content-Digest"); err != nil || digest != hashOf(body).String() {
			t.Fatalf("%s has the digest %s and the body %s (%v)", reference, digest, body, err)
		}
		return digest
	}
	get(get("v1"))
}
