package standalone

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestATerminalDoesNotShowThePassword(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	defer screen.Close()
	must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	defer terminal.Close()

	s, err := Start(Options{Listen: "0", Auth: "ci:s3cret/@"}, nil)
	must(err)
	_, err = s.Exec(Command{Args: []string{"sh", "-c", `echo "proxy: $http_proxy"`}, Stdout: terminal, Stderr: io.Discard})
	must(err)
	if line, err := bufio.NewReader(screen).ReadString('\n'); !strings.HasPrefix(line, "proxy: http://ci:REDACTED@") {
		t.Errorf("the terminal shows %q, error %v", line, err)
	}
}
