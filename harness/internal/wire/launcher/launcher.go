// Package launcher defines the file that a node gets in place of a real program, and the process that this file starts.
//
// The file is a shell script, so that it also works when it is piped into sh. It hands over to the lab's helper,
// which reads the stand-in's answers at each call. So its checksum does not depend on the answers or on proxygate's build.
package launcher

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

const (
	// Handover is the shell code that every launcher reads. The gateway writes it.
	Handover = wire.Dir + "/stand-in.sh"
	// Role is the helper's role as a stand-in. Its arguments are those of a Call.
	Role wire.Role = "stand-in"

	header = "#!/bin/sh\n# A stand-in made by proxygate. It works only inside a lab.\nset -- "
)

// Script is the launcher of a stand-in. Neither a valid name nor a client needs quoting.
func Script(name, client string) string {
	return fmt.Sprintf("%s%s %s \"$0\" \"$@\"\n. %s\n", header, name, client, Handover)
}

// Of is the launcher of a declared stand-in.
func Of(s scenario.StandIn) string { return Script(s.Name, cmp.Or(s.Client, "go")) }

// Path is where a package installs a stand-in, and where a node has it from the start.
func Path(s scenario.StandIn) string { return cmp.Or(s.File, "/usr/bin/"+s.Name) }

// HandoverScript is the text of Handover. Links to the launcher are resolved, as the kernel does for a real program.
// A launcher that was piped into a shell has no path, and goes by its name.
func HandoverScript() string {
	return `case ${3##*/} in
sh | bash | dash | -*) proxygate_call=$1 ;;
*) proxygate_call=$(readlink -f -- "$3") ;;
esac
proxygate_name=$1 proxygate_client=$2
shift 3
exec ` + strings.Join(wire.Self(Role), " ") + ` "$proxygate_name" "$proxygate_client" "$proxygate_call" "$@"
`
}

// ClientOf returns the client that a launcher names, or "" if the file is no launcher.
func ClientOf(file io.ReaderAt) string {
	head := make([]byte, 512)
	n, _ := file.ReadAt(head, 0) // A short file is read with an error.
	rest, ok := strings.CutPrefix(string(head[:n]), header)
	if words := strings.Fields(rest); ok && len(words) > 1 {
		return words[1]
	}
	return ""
}

// Call is one run of a stand-in.
type Call struct {
	Name, Client string
	// Exe is the path that the real program would have.
	Exe  string
	Args []string
}

// CallOf reads the helper's arguments, and reports whether they are those of a stand-in.
func CallOf(args []string) (Call, bool) {
	at := slices.Index(args, wire.Marker)
	if at < 0 || len(args) < at+5 || args[at+1] != string(Role) {
		return Call{}, false
	}
	return Call{Name: args[at+2], Client: args[at+3], Exe: args[at+4], Args: args[at+5:]}, true
}

// IsHelper reports whether a process's executable is the lab's helper, or the loader that runs it.
func IsHelper(exe string) bool { return exe == wire.Executable || exe == wire.Loader }
