package scenario

import (
	"fmt"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// advice ends a message about a word that is none of the choices.
func advice(word string, choices []string) string {
	if near := phrase.Nearest(word, choices); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	const most = 20
	if len(choices) > most {
		choices = append(choices[:most:most], "...")
	}
	list := fmt.Sprintf("%+q", strings.Join(choices, ", "))
	return "choose from " + list[1:len(list)-1]
}
