package syntax

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// JSON parses a stream of strict JSON documents.
func JSON(text string) ([]Node, error) {
	text = strings.TrimPrefix(text, bom)
	p := jsonParser{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	p.UseNumber()
	var documents []Node
	for strings.TrimSpace(text[p.InputOffset():]) != "" {
		node, err := p.value(0)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return documents, LibraryError(p.lineNow(), "JSON", err.Error())
		}
		documents = append(documents, Node{node})
	}
	return documents, nil
}

type jsonParser struct {
	*json.Decoder
	text          string
	line, counted int
}

func (p *jsonParser) lineNow() int {
	offset := int(p.InputOffset())
	p.line, p.counted = p.line+strings.Count(p.text[p.counted:offset], "\n"), offset
	return p.line
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	if depth > maxNesting {
		return nil, errors.New("nested too deeply")
	}
	token, err := p.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: p.lineNow()}
	switch token := token.(type) {
	case string:
		node.Value = token
	case json.Number:
		node.Tag, node.Value = "!!float", token.String()
	case bool:
		node.Tag, node.Value = "!!bool", strconv.FormatBool(token)
	case json.Delim:
		node.Kind, node.Tag = yaml.SequenceNode, "!!seq"
		if token == '{' {
			node.Kind, node.Tag = yaml.MappingNode, "!!map"
		}
		for p.More() {
			child, err := p.value(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = p.Token()
	default:
		node.Tag = "!!null"
	}
	return node, err
}
