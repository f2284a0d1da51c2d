package missing

import (
	"fmt"
	"testing"
)

func TestInOutput(t *testing.T) {
	for output, want := range map[string]string{
		"cat: /etc/a/token: No such file or directory":                    "[{file /etc/a/token}]",
		"cp: cannot stat '/a': No such file or directory":                 "[{file /a}]",
		"tail: cannot open ‘/a’ for reading: No such file or directory":   "[{file /a}]",
		"sh: 1: cannot open /a: No such file":                             "[{file /a}]",
		"error: open kubeconfig: no such file or directory":               "[{file kubeconfig}]",
		"FileNotFoundError: [Errno 2] No such file or directory: '/a'":    "[{file /a}]",
		"[Errno 2] No such file or directory: b'tool'":                    "[{program tool}]",
		"curl: (7) Failed to connect to localhost port 6443 after 0 ms":   "[{port 6443}]",
		"curl: (7) Failed to connect to a.test port 443 after 0 ms":       "[]",
		"Failed to start mq.service: Unit mq.service not found.":          "[{service mq}]",
		"cat: /etc/a/token: Permission denied\nthere is no such file: /a": "[]",
	} {
		if got := fmt.Sprint(InOutput(output)); got != want {
			t.Errorf("%s: got %s, want %s", output, got, want)
		}
	}
}
