package process

import (
	"path"
	"strings"
)

// Language is what an interpreter interprets.
type Language string

// The languages.
const (
	Shell  Language = "shell"
	Python Language = "python"
	Perl   Language = "perl"
)

// LanguageOf returns the language of an interpreter, and nothing for any other program.
func LanguageOf(exe string) Language {
	switch strings.TrimRight(path.Base(exe), "0123456789.") {
	case "sh", "bash", "dash", "ash", "ksh", "zsh":
		return Shell
	case "python", "platform-python", "pypy":
		return Python
	case "perl":
		return Perl
	}
	return ""
}

// options are the letters that give an interpreter its program in place of a file, and those that take a value.
var options = map[Language]struct{ inline, valued string }{
	Shell:  {"cs", "oO"},
	Python: {"c", "WXm"},
	Perl:   {"eE", "IMm"},
}

// ScriptOf finds the script among an interpreter's arguments. For "python -m", it is the module.
func ScriptOf(exe string, args []string) string {
	language := LanguageOf(exe)
	if language == "" {
		return ""
	}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "-":
			return ""
		case arg == "--rcfile" || arg == "--init-file":
			i++
			continue
		case strings.HasPrefix(arg, "--"):
			continue
		case !strings.HasPrefix(arg, "-"):
			return arg
		}
		at := strings.IndexAny(arg, options[language].inline+options[language].valued)
		if at < 0 {
			continue
		}
		if strings.Contains(options[language].inline, arg[at:at+1]) {
			return ""
		}
		value := arg[at+1:]
		if value == "" && i+1 < len(args) {
			i++
			value = args[i]
		}
		if language == Python && arg[at] == 'm' {
			return value
		}
	}
	return ""
}
