package image

import (
	"strings"
	"testing"
)

func nodesOf(t *testing.T, images string, own ...Python) (nodes []Node) {
	for name := range strings.FieldsSeq(images) {
		python, err := PythonOf(t.Context(), nil, name, Image{})
		if err != nil || python == 0 {
			t.Fatalf("%s: got Python %v, %v", name, python, err)
		}
		nodes = append(nodes, Node{name, python})
	}
	for _, python := range own {
		nodes = append(nodes, Node{"own", python})
	}
	return nodes
}

func TestChooseController(t *testing.T) {
	for _, tc := range []struct {
		nodes         []Node
		want, wantErr string
	}{
		{nodes: nodesOf(t, "debian11 debian12 rocky9"), want: "ansible-debian12"},
		{nodes: nodesOf(t, "debian13"), want: "ansible-debian13"},
		{nodes: nodesOf(t, "ubuntu2404"), want: "ansible-debian13"},
		{nodes: nodesOf(t, "debian11 debian13"), want: "ansible-debian13"},
		{nodes: nodesOf(t, "debian12", 306), want: "ansible-debian12"},
		{nodes: nodesOf(t, "debian12", 314), want: "ansible-debian13"},
		{nodes: nodesOf(t, "", 0), want: "ansible-debian12"},
		{nodes: nodesOf(t, "debian13", 0), want: "ansible-debian13"},
		{nodes: nodesOf(t, "debian13", 306), wantErr: "Python 3.13 on node debian13, and ansible-debian13 (ansible-core 2.19) does not support Python 3.6 on node own"},
	} {
		got, err := ChooseController(tc.nodes)
		if got != tc.want || err != nil && !strings.Contains(err.Error(), tc.wantErr) {
			t.Errorf("%v: got %q, %v", tc.nodes, got, err)
		}
	}
}

func TestCheckController(t *testing.T) {
	for _, tc := range []struct {
		controller   string
		nodes        []Node
		warns, fails bool
	}{
		{controller: "ansible-debian12", nodes: nodesOf(t, "debian12")},
		{controller: "ansible-debian12", nodes: nodesOf(t, "debian12 debian13"), warns: true},
		{controller: "ansible-debian11", nodes: nodesOf(t, "debian12")},
		{controller: "ansible-debian11", nodes: nodesOf(t, "ubuntu2404"), fails: true},
		{controller: "ansible-debian13", nodes: nodesOf(t, "debian11")},
		{controller: "ansible-debian13", nodes: nodesOf(t, "", 307), fails: true},
		{controller: "example.test/ansible:1", nodes: nodesOf(t, "debian13", 306)},
	} {
		if warning, err := CheckController(tc.controller, tc.nodes); (warning != "") != tc.warns || (err != nil) != tc.fails {
			t.Errorf("%s with %v: got %q, %v", tc.controller, tc.nodes, warning, err)
		}
	}
}

func TestBringsAnsible(t *testing.T) {
	for text, want := range map[string]bool{
		"ansible==9.5.1\n": true, "jmespath\r\nansible-core\r\n": true, "\ufeffAnsible_Core >= 2.16": true,
		"ansible-lint==6\n": false, "# ansible==9\nnetaddr\n": false, "": false,
	} {
		if got := (Spec{Requirements: requirements(t, text)}).BringsAnsible(); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}
