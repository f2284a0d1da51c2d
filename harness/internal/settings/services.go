package settings

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/process"
	"github.com/proxygate/proxygate/harness/internal/settings/program"
)

// loadable matches the names that "systemctl show" accepts. It refuses a template's name, and one bad name fails the whole call.
var loadable = regexp.MustCompile(`^[\w:.\\-]+(@[\w:.@\\-]+)?\.service$`)

// service is a service with the settings that its files give it.
type service struct {
	name     unitName
	unit     *unit
	settings []evidence.Setting
	// own marks a service with proxy settings that are not shared by all services.
	own bool
}

// readServices reads three views of each service: what its files say, what systemd has loaded, and what its processes have.
func (r *reader) readServices(ctx context.Context) {
	processes := map[int]running{}
	if r.Live {
		processes = r.scanProcesses()
	}
	busy := map[string]bool{}
	for _, p := range processes {
		if p.Unit != "" {
			busy[p.Unit] = true
		}
	}

	defaults := r.defaultEnvironment()
	r.hold(evidence.Holder{Kind: evidence.EnvFile, Name: "DefaultEnvironment", Actor: evidence.Actor{Exe: "systemd"}, Settings: defaults})

	units, init := r.indexUnits(), processes[1].settings
	var services []service
	var names []string
	for _, name := range units.names(slices.Collect(maps.Keys(busy))) {
		u := units.loadUnit(name)
		s := service{name: name, unit: u, settings: r.environmentOf(u, defaults, init)}
		s.own = slices.ContainsFunc(s.settings[len(defaults):], func(s evidence.Setting) bool {
			return s.Value != "" && path.Base(path.Dir(s.File)) != "service.d"
		})
		if u.installed || busy[name.String()] {
			r.inventory.Units = append(r.inventory.Units, name.String())
		}
		if !u.masked && !name.isTemplate() {
			r.reportMissingFiles(u)
			r.listServiceFiles(name.String(), u)
		}
		services = append(services, s)
		if (s.own || busy[name.String()]) && loadable.MatchString(name.String()) {
			names = append(names, name.String())
		}
	}

	var manager []evidence.Setting
	var loaded map[string]*loadedUnit
	if r.Live && systemdRuns() {
		var err error
		manager, loaded, err = askSystemd(ctx, names)
		r.markUnread(evidence.UnreadServices, "systemd", err)
		r.holdManager(manager, defaults)
	}
	inherited := inheritedByAll(defaults, manager)
	for _, s := range services {
		main, isRunning := r.mainProcess(ctx, s, loaded[s.name.String()])
		if isRunning {
			processes[main.PID] = main
		}
		if s.own || isRunning {
			r.holdService(s, loaded[s.name.String()], main, manager, init, units.hasPackagedUnits())
		} else {
			r.addIdle(s, inherited, init)
		}
		if !s.unit.masked {
			r.holdUnitText(s, main)
		}
	}
	units.holdSharedDropIns()
	units.holdUnloadedFiles(services, defaults)
	r.holdProcesses(processes)
}

// holdManager adds the variables that systemd gives every service although no file sets them, as after "systemctl set-environment".
func (r *reader) holdManager(manager, defaults []evidence.Setting) {
	if slices.ContainsFunc(manager, func(s evidence.Setting) bool { return sourceOf(s, defaults) == nil }) {
		r.hold(evidence.Holder{Kind: evidence.EnvFile, Name: "systemctl show-environment", Actor: evidence.Actor{Exe: "systemd"}, Settings: manager})
	}
}

// sourceOf finds the assignment in force that gives a variable its value.
func sourceOf(variable evidence.Setting, files []evidence.Setting) *evidence.Setting {
	for i, setting := range files {
		if inForce(setting) && setting.Name == variable.Name && setting.Value == variable.Value {
			return &files[i]
		}
	}
	return nil
}

// mainProcess adds a running service to the snapshot, and returns its main process. It returns the zero value for a stopped service.
func (r *reader) mainProcess(ctx context.Context, s service, loaded *loadedUnit) (main running, isRunning bool) {
	if loaded == nil || loaded.pid == 0 {
		return running{}, false
	}
	if main = awaitExec(ctx, loaded.pid, hasValue(s.settings)); main.gone {
		return running{}, false
	}
	main.Unit, r.started[s.name.String()] = s.name.String(), loaded.started
	service := evidence.Service{Unit: main.Unit, PID: main.PID, Exe: main.Exe, Invocation: loaded.invocation}
	if service.Opaque = main.opaque || main.starting() || s.unit.pam; !service.Opaque {
		service.Launcher = r.launcherOf(s.unit, main.Actor)
		service.Opaque = service.Launcher != "" && r.launcherExplains(s, loaded, main)
		service.Unwrapped = !service.Opaque && r.unwrapped(s.unit, main.Actor)
	}
	// Passwords are masked before the rules compare values, so a changed one has to be noticed here.
	for i, variable := range main.settings {
		main.settings[i].OtherPassword = slices.ContainsFunc(s.settings, func(file evidence.Setting) bool {
			return inForce(file) && file.Name == variable.Name && file.Value != variable.Value && maskPassword(file.Value) == maskPassword(variable.Value)
		})
	}
	r.snapshot.Services = append(r.snapshot.Services, service)
	return main, true
}

// holdService adds what a service's files say, and what systemd has loaded of it. allUnits says that no unit file can be missing from the tree.
func (r *reader) holdService(s service, loaded *loadedUnit, main running, manager, init []evidence.Setting, allUnits bool) {
	actor, client := evidence.Actor{Exe: main.Exe, Script: main.Script}, ""
	if main.Exe != "" && !main.starting() {
		client = clientOfProcess(main.Actor)
	} else {
		actor = r.programOf(s.unit)
		client = r.clientOf(actor)
	}
	actor.Unit = s.name.String()
	if s.unit.masked && main.PID == 0 {
		for i := range s.settings {
			s.settings[i].Overridden = true
		}
	}
	missing := allUnits && !s.unit.installed && main.PID == 0
	r.hold(evidence.Holder{Kind: evidence.UnitFiles, Actor: actor, Client: client, Settings: s.settings, UnitMissing: missing})
	if loaded == nil || loaded.masked {
		return
	}
	loaded.command, loaded.commandPlace = s.unit.command, s.unit.commandPlace
	settings := onlyInForce(r.environmentOf(&loaded.unit, manager, init))
	for i, setting := range settings {
		if source := sourceOf(setting, s.settings); source != nil {
			settings[i].Place = source.Place
		}
	}
	r.hold(evidence.Holder{Kind: evidence.UnitLoaded, Actor: actor, Client: client, Settings: settings})
}

// awaitExec inspects a main process. "systemctl start" returns before a simple
// service has executed its program, so where the environment matters it waits for that.
func awaitExec(ctx context.Context, pid int, matters bool) running {
	const pause, patience, patienceIfEmpty = 5 * time.Millisecond, 200, 10
	for try := 0; ; try++ {
		// In the middle of an exec the environment reads as empty, as it does for good after "env -i".
		environ, _, err := process.Environ(pid)
		main := inspect(pid)
		early := main.starting() && try < patience || err == nil && len(environ) == 0 && !main.opaque && try < patienceIfEmpty
		if !matters || !early || main.gone || ctx.Err() != nil {
			return main
		}
		time.Sleep(pause)
	}
}

// programOf names what ExecStart= would run, as /proc would show it.
func (r *reader) programOf(u *unit) (actor evidence.Actor) {
	command := u.throughEnv(&assignments{})
	if len(command) == 0 {
		return actor
	}
	actor.Exe = r.lookPath(command[0])
	actor.Script = process.ScriptOf(actor.Exe, command[1:])
	if exe, err := r.tree.Open(actor.Exe); err == nil {
		defer exe.Close()
		if interpreter := program.Interpreter(exe); interpreter != "" {
			actor.Exe, actor.Script = r.lookPath(interpreter), actor.Exe
		}
		if resolved, err := r.tree.Resolve(actor.Exe); err == nil {
			actor.Exe = resolved
		}
	}
	return actor
}

// clientOf returns the client model of a program that is not running.
func (r *reader) clientOf(actor evidence.Actor) string {
	if process.LanguageOf(actor.Exe) == process.Python {
		return program.PythonClient(actor.Script, r.tree)
	}
	return clientInTree(actor.Exe, r.tree)
}

// lookPath searches the folders that systemd searches.
func (r *reader) lookPath(name string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for _, dir := range []string{"/usr/local/sbin/", "/usr/local/bin/", "/usr/sbin/", "/usr/bin/", "/sbin/", "/bin/"} {
		if mode, err := r.tree.Mode(dir + name); err == nil && mode.IsRegular() {
			return dir + name
		}
	}
	return name
}

// holdSharedDropIns adds the drop-ins that apply to all services, or to all with a name prefix, unless a service's holder already has them.
func (p *unitPath) holdSharedDropIns() {
	for _, dir := range slices.Sorted(maps.Keys(p.dropInDirs)) {
		base := path.Base(dir)
		if base != "service.d" && !strings.HasSuffix(base, "-.service.d") {
			continue
		}
		var dirs []string
		for _, searched := range p.dirs {
			dirs = append(dirs, searched+"/"+base)
		}
		files := slices.DeleteFunc(p.confFiles(dirs), func(name string) bool { return p.claimed[p.resolved(name)] })
		u := &unit{}
		p.applyUnitFiles(u, files, p.unitSpecifiers(unitName{prefix: "service"}, ""))
		settings := p.environmentOf(u, nil, nil)
		if slices.ContainsFunc(settings, func(s evidence.Setting) bool { return !p.claimed[p.resolved(s.File)] }) {
			p.hold(evidence.Holder{Kind: evidence.EnvFile, Name: base, Actor: evidence.Actor{Exe: "systemd"}, Settings: settings})
		}
	}
}
