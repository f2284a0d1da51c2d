package holders

import (
	"cmp"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/known"
	"github.com/proxygate/proxygate/harness/scenario"
)

// ConfiguredService is a running service that belongs to a component with proxy: configured, or to an undecided one.
type ConfiguredService struct {
	Unit
	State     *State
	Component *scenario.Component
	// Sources are the holders from which the service's program takes its proxy. One that works is enough.
	Sources []*Holder
}

// shells only start the program that does a service's work.
var shells = []string{"sh", "dash", "bash", "ash", "zsh"}

func isShell(actor evidence.Actor) bool { return slices.Contains(shells, component.Program(actor.Exe)) }

// ConfiguredServices lists the running services that must hold a proxy setting, or may have to.
func (s *State) ConfiguredServices(components []scenario.Component) (found []ConfiguredService) {
	for _, service := range s.Services {
		if IsSession(service.Unit) {
			continue
		}
		c := ConfiguredService{Unit: s.UnitNamed(service.Unit), State: s}
		var programs []evidence.Actor
		for _, program := range s.programsOf(service) {
			match := component.Of(components, s.Node, program, slices.Concat(c.Files.Files(), c.paths))
			if match != nil && (match.Proxy == scenario.Configured || match.Undecided) && cmp.Or(c.Component, match) == match {
				c.Component, programs = match, append(programs, program)
			}
		}
		if c.Component != nil {
			c.Sources = c.sources(programs)
			found = append(found, c)
		}
	}
	return found
}

// programsOf lists the programs that run in a service. That of its main process is first.
func (s *State) programsOf(service evidence.Service) []evidence.Actor {
	var running []evidence.Actor
	if main := s.UnitNamed(service.Unit).Main; main != nil {
		running = append(running, main.Actor)
	}
	if s.Inventory != nil {
		running = append(running, s.Inventory.Processes...)
	}
	for _, h := range s.All {
		if h.Kind == evidence.Running {
			running = append(running, h.Actor)
		}
	}
	running = slices.DeleteFunc(running, func(actor evidence.Actor) bool { return actor.Unit != service.Unit || actor.Pod != "" })
	main := evidence.Actor{Unit: service.Unit, Exe: service.Exe}
	if at := slices.IndexFunc(running, func(actor evidence.Actor) bool { return actor.Exe == service.Exe }); at >= 0 {
		main = running[at]
	}
	return append([]evidence.Actor{main}, running...)
}

// sources finds the holders of the service's programs that the component matches, and those of its own configuration.
func (c ConfiguredService) sources(programs []evidence.Actor) (sources []*Holder) {
	workers := slices.DeleteFunc(slices.Clone(programs), isShell)
	// Where the main process is the program itself, only it counts: a child may have outlived a restart with the old variables.
	mainOnly := programs[0].Exe == c.Service.Exe && (!isShell(programs[0]) || len(workers) == 0)
	for _, h := range c.State.All {
		isWorker := func(actor evidence.Actor) bool { return actor.Exe == h.Exe && actor.Script == h.Script }
		switch {
		case h.Unit != c.Service.Unit || h.Pod != "":
		case h.Kind == evidence.Config,
			h == c.Main && mainOnly,
			h.Kind == evidence.Running && !mainOnly && slices.ContainsFunc(workers, isWorker),
			// The process hides its environment, so its files are all that is known.
			h == c.Files && c.Service.Opaque && c.Service.Launcher == "":
			sources = append(sources, h.asItsRuntimeGetsIt())
		}
	}
	return sources
}

// asItsRuntimeGetsIt applies the prefixed variables of a service that passes them on to a runtime which it has built in.
func (h *Holder) asItsRuntimeGetsIt() *Holder {
	if prefix := known.OfUnit(h.Unit).Prefix; prefix != "" {
		for _, view := range h.PassedOn() {
			if view.Last(func(set *evidence.Setting) bool { return set.Prefix == prefix }) != nil {
				return view
			}
		}
	}
	return h
}
