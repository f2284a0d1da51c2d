package kubespray

import "testing"

func TestAddedStepsTakeTheirPlaces(t *testing.T) {
	for want, o := range map[string]Options{
		"deploy, upgrade":               {},
		"deploy, upgrade, scale, reset": {AddScale: true, AddReset: true},
		"deploy, scale, reset":          {Steps: []Step{Deploy, Reset}, AddScale: true, AddReset: true},
		"deploy, scale, upgrade":        {Steps: []Step{Deploy, Scale, Upgrade}, AddScale: true},
	} {
		if got := list(o.orderedSteps([]Step{Deploy, Upgrade})); got != want {
			t.Errorf("%v: got %s, want %s", o.Steps, got, want)
		}
	}
}
