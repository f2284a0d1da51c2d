package syntax

import (
	"strconv"
	"strings"
)

// AptInclude is the name of an entry that stands for #include.
const AptInclude = "#include"

// Apt parses apt.conf(5). Names are given in full, with their scopes. #clear is an Unset entry.
func Apt(text string) ([]Entry, error) {
	var (
		entries   []Entry
		scopes    []string
		statement strings.Builder
		first     int // the statement's line
		inComment bool
	)
	for number, line := range lines(text) {
		line, inComment = aptUncommented(line, inComment)
		quoted := false
		for i := range len(line) {
			c := line[i]
			if quoted = quoted != (c == '"'); quoted || c != '{' && c != '}' && c != ';' {
				if first == 0 && !isSpace(c) {
					first = number
				}
				statement.WriteByte(c)
				continue
			}
			entry, tag, err := aptStatement(strings.TrimSpace(statement.String()), c == '{', scopes)
			if err != nil {
				err.Line = number
				return entries, err
			}
			if entry.Line = first; entry.Name != "" {
				entries = append(entries, entry)
			}
			statement.Reset()
			first = 0
			if c == '{' {
				if scopes = append(scopes, tag); len(scopes) > maxNesting {
					return entries, &Error{number, "its blocks are nested too deeply"}
				}
			} else if c == '}' && len(scopes) > 0 {
				scopes = scopes[:len(scopes)-1]
			}
		}
		statement.WriteByte(' ')
	}
	if first != 0 {
		return entries, &Error{first, "apt refuses the file: a statement does not end with ;"}
	}
	return entries, nil
}

// aptUncommented drops comments in apt's order: // and # first, then /* */.
func aptUncommented(line string, inComment bool) (string, bool) {
	if inComment {
		var closed bool
		if _, line, closed = strings.Cut(line, "*/"); !closed {
			return "", true
		}
	}
	quoted := false
	for i := 0; i < len(line); i++ {
		rest := line[i:]
		directive := strings.HasPrefix(rest, "#clear") || strings.HasPrefix(rest, AptInclude) || strings.HasPrefix(rest, "#x-apt-configure-index")
		if quoted = quoted != (rest[0] == '"'); !quoted && (strings.HasPrefix(rest, "//") || rest[0] == '#' && !directive) {
			line = line[:i]
		}
	}
	var out strings.Builder
	quoted = false
	for i := 0; i < len(line); i++ {
		if quoted = quoted != (line[i] == '"'); quoted || !strings.HasPrefix(line[i:], "/*") {
			out.WriteByte(line[i])
			continue
		}
		end := strings.Index(line[i+2:], "*/")
		if end < 0 {
			return out.String(), true
		}
		i += end + 3
	}
	return out.String(), false
}

func aptStatement(text string, opens bool, scopes []string) (entry Entry, tag string, err *Error) {
	refuse := func(cause string) (Entry, string, *Error) {
		return Entry{}, "", &Error{Cause: "apt refuses the file: " + cause}
	}
	if text == "" && opens {
		return refuse("a block has no name")
	} else if text == "" {
		return Entry{}, "", nil
	}
	tag, rest, ok := aptWord(text)
	if !ok {
		return refuse("a name is malformed")
	}
	if rest == "" {
		return Entry{}, tag, nil // a block's name, or an item of a list
	}
	value, ok := aptStrings(rest)
	if !ok {
		if value, rest, ok = aptWord(rest); !ok || rest != "" {
			return refuse("there is more after a value; is a ; missing?")
		}
	}
	switch tag {
	case "#clear":
		return Entry{Name: value, Unset: true}, tag, nil
	case AptInclude:
		return Entry{Name: tag, Value: value}, tag, nil
	}
	entry = Entry{Name: strings.Join(append(scopes[:len(scopes):len(scopes)], tag), "::"), Value: value}
	if strings.HasPrefix(entry.Name, bom) {
		entry.Name, entry.Rejected = misnamed(entry.Name)
	}
	return entry, tag, nil
}

// aptStrings reads a value that is nothing but quoted strings. Space between two of them is one space.
func aptStrings(text string) (string, bool) {
	parts := strings.Split(text, `"`)
	for i := 0; i < len(parts); i += 2 {
		if strings.TrimSpace(parts[i]) != "" {
			return "", false
		}
		if parts[i] != "" {
			parts[i] = " "
		}
	}
	return strings.Join(parts, ""), len(parts)%2 == 1
}

// aptWord reads a bare word, in which quotes are dropped and %XX is decoded.
func aptWord(text string) (word, rest string, ok bool) {
	var out strings.Builder
	var closer byte
	i := 0
	for ; i < len(text) && (closer != 0 || !isSpace(text[i])); i++ {
		c := text[i]
		switch {
		case c == closer:
			closer = 0
		case closer == 0 && c == '"':
			closer = '"'
		case closer == 0 && c == '[':
			closer = ']'
		}
		if c == '%' && i+2 < len(text) {
			if decoded, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				out.WriteByte(byte(decoded))
				i += 2
				continue
			}
		}
		if c != '"' {
			out.WriteByte(c)
		}
	}
	return out.String(), strings.TrimSpace(text[i:]), closer == 0
}
