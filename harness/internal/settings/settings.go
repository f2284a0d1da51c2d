// Package settings reads the proxy settings of a machine, or of a copy of its files.
// For each setting it records the file and line, and the program that reads it. It judges nothing.
package settings

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/process"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
	"github.com/proxygate/proxygate/harness/internal/settings/tree"
)

// Options say what to read. The zero value reads this machine's files and executes nothing.
type Options struct {
	// Root is the folder that stands for /. The default is /.
	Root string
	// Live also asks systemd, /proc and a login shell.
	Live bool
	// Watch lists further files, as absolute globs.
	Watch []string
	// Named lists the globs by which components match files. See NamedBy.
	Named []string
	// User and Password are the proxy's. Without a password, that of any proxy URL counts as exposed.
	User, Password string
	// Proxies are the names and addresses of the lab's proxies. Text that names one is a setting whatever its key is called.
	Proxies []string
	// Since limits the search for mentions of Proxies to the files that changed after it.
	Since time.Time
	// Skip reports whether to leave out a process, such as the caller's own.
	Skip func(pid int) bool
	// Describe, if set, names each process in place of the function Describe. The lab knows who started each container.
	Describe func(pid int) (evidence.Actor, error)
}

// Read takes a snapshot. It holds no password of a proxy's URL, and nothing that merely shares a line with
// a setting. What cannot be read is listed in it; an error means that there is no snapshot at all.
func Read(ctx context.Context, options Options) (evidence.Snapshot, error) {
	if options.Root == "" {
		options.Root = "/"
	}
	if _, err := os.ReadDir(options.Root); err != nil {
		return evidence.Snapshot{}, fmt.Errorf("reading settings: %w", err)
	}
	r := &reader{Options: options, tree: tree.New(options.Root), files: map[string]*file{}, claimed: map[string]bool{}, started: map[string]time.Time{}}
	var listening sync.WaitGroup
	var ports, allPorts []int
	var portsErr error
	if options.Live {
		// The kernel walks its whole table of connections for this, which can take as long as all the rest.
		listening.Go(func() { ports, allPorts, portsErr = process.Listening() })
	}
	users := r.users()
	// The order matters: services come before the shell is started, and before other readers of the files that they name.
	for _, read := range []func(){
		func() { r.readServices(ctx) },
		func() { r.readLogins(ctx, users) },
		r.readEnvFiles,
		r.readPackagers,
		func() { r.readTools(users) },
		r.readManifests,
		func() { r.readToolFiles(users) },
		r.readWatched,
		r.readNamed,
		r.findMentions,
		r.findExposed,
	} {
		read()
		if err := ctx.Err(); err != nil {
			return evidence.Snapshot{}, fmt.Errorf("reading settings: %w", err)
		}
	}
	listening.Wait()
	r.snapshot.Listening, r.inventory.Ports, r.inventory.Hosts = ports, allPorts, r.hostEntries()
	r.markUnread(evidence.UnreadPorts, "/proc/net/tcp", portsErr)
	r.finishInventory()
	keepOnlySettings(&r.snapshot, r.Password)
	return r.snapshot, nil
}

// HostName is the name of this machine if live, and otherwise of the one whose files are under root. It may be empty.
func HostName(root string, live bool) string {
	if live {
		name, _ := os.Hostname()
		return name
	}
	data, _ := tree.New(root).Read("/etc/hostname", 1024)
	return strings.TrimSpace(string(data))
}

// reader is the state of one Read.
type reader struct {
	Options
	tree *tree.Tree
	// files holds every file asked for, with nil for those that are missing or unreadable.
	files map[string]*file
	// claimed has the resolved paths of the files whose settings are already in a holder, so that no second reader adds them again.
	claimed   map[string]bool
	snapshot  evidence.Snapshot
	inventory evidence.Inventory
	// stores are the ConfigMaps and Secrets that manifests in other files may refer to.
	stores syntax.Stores
	// started has the start time of each running service.
	started map[string]time.Time
	// labProxy matches any of Proxies. It is compiled on first use.
	labProxy *regexp.Regexp
}

type file struct {
	name, text string
	lines      []string
}

// maxText keeps a minified document from being searched once per setting. A longer line is left out.
const maxText = 8192

func (f *file) place(line int) evidence.Place {
	if f.lines == nil {
		f.lines = strings.Split(strings.TrimPrefix(f.text, "\ufeff"), "\n")
	}
	place := evidence.Place{File: f.name, Line: line}
	if line > 0 && line <= len(f.lines) && len(f.lines[line-1]) <= maxText {
		place.Text = strings.TrimSpace(f.lines[line-1])
	}
	return place
}

// open returns a text file, or nil if it is missing or has been reported as unread.
func (r *reader) open(name string) *file {
	if f, ok := r.files[name]; ok {
		return f
	}
	r.files[name] = nil
	data, err := r.tree.Read(name, tree.MaxSize)
	text := string(data)
	switch {
	case err != nil:
		r.fileUnread(name, err)
	case isUTF16(text):
		r.fileUnread(name, errors.New("it is UTF-16; save it as UTF-8"))
	case strings.Contains(text, "\x00"):
		r.fileUnread(name, errors.New("it is binary, not text"))
	default:
		r.files[name] = &file{name: name, text: text}
	}
	return r.files[name]
}

func isUTF16(text string) bool {
	return strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
}

// peek returns a file if it is text of at most limit bytes that may hold a setting. Unlike open,
// it is for files that need not be configuration at all, so it reports nothing as unread.
func (r *reader) peek(name string, limit int64) *file {
	data, _ := r.tree.Read(name, limit)
	if text := string(data); !strings.Contains(text, "\x00") && r.mentionsProxy(text) {
		return &file{name: name, text: text}
	}
	return nil
}

// fileUnread records that a file could not be read or parsed.
func (r *reader) fileUnread(name string, err error) { r.markUnread(evidence.UnreadFile, name, err) }

// markUnread records an error, unless it only says that the file is not there.
func (r *reader) markUnread(source evidence.UnreadSource, name string, err error) {
	if err == nil || tree.Missing(err) {
		return
	}
	unread := evidence.Unread{File: name, Cause: err.Error(), Source: source, Denied: errors.Is(err, fs.ErrPermission)}
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		unread.Line, unread.Cause = bad.Line, bad.Cause
	} else if bad, ok := errors.AsType[*fs.PathError](err); ok {
		unread.File, unread.Cause = bad.Path, bad.Err.Error()
	}
	if !slices.Contains(r.snapshot.Unread, unread) {
		r.snapshot.Unread = append(r.snapshot.Unread, unread)
	}
}

func (r *reader) list(dir string) []fs.DirEntry {
	entries, err := r.tree.List(dir)
	r.fileUnread(dir, err)
	return entries
}

func (r *reader) glob(pattern string) []string {
	names, errs := r.tree.Glob(pattern)
	for _, err := range errs {
		r.fileUnread(pattern, err)
	}
	return names
}

func (r *reader) isDir(name string) bool {
	mode, err := r.tree.Mode(name)
	return err == nil && mode.IsDir()
}

func (r *reader) resolved(name string) string {
	resolved, _ := r.tree.Resolve(name)
	return resolved
}

// hold adds a holder to the snapshot, unless all its values are empty. Its File defaults to the last file that gave it a setting.
func (r *reader) hold(holder evidence.Holder) {
	if !hasValue(holder.Settings) {
		return
	}
	last, lastInForce := "", ""
	for _, setting := range holder.Settings {
		if setting.File == "" {
			continue
		}
		// An inline holder has only a part of what its file means, so the file's own reader must still get it.
		if holder.Kind != evidence.Inline {
			r.claimed[r.resolved(setting.File)] = true
		}
		if last = setting.File; inForce(setting) {
			lastInForce = last
		}
	}
	for _, name := range []string{lastInForce, last} {
		if holder.File == "" {
			holder.File = name
		}
	}
	if holder.File != "" {
		holder.Modified = r.tree.Modified(holder.File).UTC()
		started := r.started[holder.Unit]
		holder.ChangedSinceStart = (holder.Kind == evidence.Config || holder.Kind == evidence.UnitFiles) && !started.IsZero() && holder.Modified.After(started)
	}
	// Holders must not share settings, because each is masked in place.
	holder.Settings = slices.Clone(holder.Settings)
	r.snapshot.Holders = append(r.snapshot.Holders, holder)
}
