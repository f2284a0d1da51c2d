package scenario

import (
	"encoding/json"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Variables mean what they would in a vars file, and Ansible reads YAML 1.1
// (https://yaml.org/type/), as PyYAML does: without the booleans y and n.
var (
	yamlBools = map[string]bool{"yes": true, "true": true, "on": true, "no": false, "false": false, "off": false}
	yamlBool  = regexp.MustCompile(`^(yes|Yes|YES|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF)$`)
	yamlInt   = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)$`)
	yamlFloat = regexp.MustCompile(`^(([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
)

// Python refuses longer numbers too.
const maxNumberDigits = 4300

func (c *checker) varsMapping(n *yaml.Node, path string) map[string]any {
	vars := map[string]any{}
	for _, e := range c.entries(n, path) {
		vars[e.key.Value] = c.variable(e.value, child(path, e.key.Value))
	}
	return vars
}

// variable is nil, a bool, a string, an int, a json.Number, or a list or map
// of those. Fractions are json.Number because float64(1) is encoded as the integer 1.
func (c *checker) variable(n *yaml.Node, path string) any {
	n = resolve(n)
	tagged := n.Style&yaml.TaggedStyle != 0
	switch {
	case n.Kind == yaml.ScalarNode && (n.Tag == "!unsafe" || n.Tag == "!vault"):
		// This is how Ansible's JSON spells its two tags.
		return map[string]any{"__ansible_" + n.Tag[1:]: n.Value}
	case tagged && n.Tag != "!!str" && n.Tag != "!!map" && n.Tag != "!!seq":
		c.reject(n, path, "has a YAML tag other than !!str, or !unsafe or !vault on text: quote a value that starts with !")
		return nil
	case n.Kind == yaml.MappingNode:
		return c.varsMapping(n, path)
	case n.Kind == yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, inner := range n.Content {
			list[i] = c.variable(inner, item(path, i))
		}
		return list
	case n.Style != 0:
		return n.Value
	case isNull(n):
		return nil
	case yamlBool.MatchString(n.Value):
		return yamlBools[strings.ToLower(n.Value)]
	case yamlInt.MatchString(n.Value):
		if value, ok := integer(n.Value); ok {
			return value
		}
	case yamlFloat.MatchString(n.Value):
		if value, ok := fraction(n.Value); ok {
			return value
		}
	default:
		return n.Value
	}
	c.reject(n, path, "%q is a number that JSON cannot carry to Ansible: quote it", written(n.Value))
	return nil
}

func integer(text string) (any, bool) {
	if len(text) > maxNumberDigits {
		return nil, false
	}
	digits := strings.ReplaceAll(strings.TrimLeft(text, "+-"), "_", "")
	base := 0 // 0b, 0x and a leading 0 mean what they do in Go
	if strings.Contains(digits, ":") {
		base = 10
	}
	sum := new(big.Int)
	for part := range strings.SplitSeq(digits, ":") {
		value, ok := new(big.Int).SetString(part, base)
		if !ok {
			return nil, false
		}
		sum.Mul(sum, big.NewInt(60)).Add(sum, value)
	}
	if text[0] == '-' {
		sum.Neg(sum)
	}
	if small, err := strconv.Atoi(sum.String()); err == nil {
		return small, true
	}
	return json.Number(sum.String()), true
}

func fraction(text string) (json.Number, bool) {
	var sum float64
	for part := range strings.SplitSeq(strings.ReplaceAll(strings.TrimLeft(text, "+-"), "_", ""), ":") {
		value, err := strconv.ParseFloat(part, 64)
		if err != nil {
			return "", false
		}
		sum = sum*60 + value
	}
	if text[0] == '-' {
		sum = -sum
	}
	return json.Number(withPoint(strconv.FormatFloat(sum, 'g', -1, 64))), !math.IsInf(sum, 0)
}

// withPoint spells a fraction so that both JSON and YAML 1.1 read it as one.
func withPoint(number string) string {
	mantissa, exponent, scaled := strings.Cut(strings.ToLower(number), "e")
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	if !scaled {
		return mantissa
	}
	if !strings.ContainsAny(exponent, "+-") {
		exponent = "+" + exponent
	}
	return mantissa + "e" + exponent
}
