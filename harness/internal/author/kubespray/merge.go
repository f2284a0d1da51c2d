package kubespray

import (
	"reflect"
	"slices"

	"github.com/proxygate/proxygate/harness/scenario"
)

// merged joins the layers into one, whose steps are the profile's. The steps of the other tiers prepare each node.
func (s stack) merged() (all layer, preparation []scenario.Step) {
	for _, l := range slices.Backward(slices.Concat(s.shared, s.profile, s.maintainers)) {
		l.Steps = nil
		fill(&all, l)
	}
	all.Nodes = mergeByName(all.Nodes, func(n scenario.Node) string { return n.Name })
	all.Internet.StandIns = mergeByName(all.Internet.StandIns, func(s scenario.StandIn) string { return s.Name })
	all.Gate.Probes = firstOfEach(all.Gate.Probes, func(s scenario.Step) string { return s.Name })

	// A layer's steps follow those of the layers that it includes, unless it adds to one of them.
	for _, l := range s.profile {
		included := len(all.Steps)
		for _, step := range l.Steps {
			if i := indexOfStep(all.Steps[:included], step.Name); i >= 0 {
				all.Steps[i] = filled(step, all.Steps[i])
			} else {
				all.Steps = append(all.Steps, step)
			}
		}
	}
	// Each step costs a snapshot of every node, so scripts of one name become one step.
	for _, l := range slices.Concat(s.shared, s.maintainers) {
		for _, step := range l.Steps {
			if i := indexOfStep(preparation, step.Name); i >= 0 && preparation[i].Node == step.Node {
				preparation[i].Run += "\n" + step.Run
				fill(&preparation[i], step)
			} else {
				preparation = append(preparation, step)
			}
		}
	}
	return all, preparation
}

func indexOfStep(steps []scenario.Step, name string) int {
	return slices.IndexFunc(steps, func(step scenario.Step) bool { return step.Name == name })
}

// filled merges values into a new one that shares no map or list with them. The most specific comes first.
func filled[T any](values ...T) (all T) {
	for _, value := range values {
		fill(&all, value)
	}
	return all
}

// fill adds a less specific value: what is set already stays, mappings merge by key, and lists are joined.
// A variable's value is never merged, as in Ansible.
func fill[T any](into *T, from T) { fillValue(reflect.ValueOf(into).Elem(), reflect.ValueOf(from)) }

func fillValue(into, from reflect.Value) {
	switch kind := into.Kind(); {
	case from.IsZero():
	case kind == reflect.Struct:
		for i := range into.NumField() {
			fillValue(into.Field(i), from.Field(i))
		}
	case kind == reflect.Slice:
		into.Set(reflect.AppendSlice(into, from))
	case kind == reflect.Map:
		if into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		for key, value := range from.Seq2() {
			if own := into.MapIndex(key); !own.IsValid() {
				into.SetMapIndex(key, value)
			} else if own.Kind() == reflect.Struct {
				both := reflect.New(own.Type()).Elem()
				fillValue(both, own)
				fillValue(both, value)
				into.SetMapIndex(key, both)
			}
		}
	case into.IsZero():
		into.Set(from)
	}
}

// mergeByName merges each item into the first of its name.
func mergeByName[T any](items []T, name func(T) string) (merged []T) {
	for _, item := range items {
		if i := slices.IndexFunc(merged, func(first T) bool { return name(first) == name(item) }); i >= 0 {
			merged[i] = filled(merged[i], item)
		} else {
			merged = append(merged, item)
		}
	}
	return merged
}

// firstOfEach drops each item whose key an earlier one has.
func firstOfEach[T any, K comparable](items []T, key func(T) K) []T {
	seen := map[K]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[key(item)]
		seen[key(item)] = true
		return repeated
	})
}

func unique[T comparable](items []T) []T { return firstOfEach(items, func(item T) T { return item }) }
