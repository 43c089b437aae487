package api

import (
	"regexp"
	"strconv"
	"strings"
)

// Path locates a field in an object, as a JSON Pointer (RFC 6901):
// "/requests/0/resources/gpu". The empty path is the object itself.
type Path string

// Root is the path of the object itself.
const Root Path = ""

var (
	escapeStep   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeStep = strings.NewReplacer("~1", "/", "~0", "~")
	identifier   = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// Field is the path of a field or map key below p.
func (p Path) Field(name string) Path { return p + "/" + Path(escapeStep.Replace(name)) }

// Index is the path of a list element below p.
func (p Path) Index(i int) Path { return p + "/" + Path(strconv.Itoa(i)) }

// Steps splits p into its field names, keys and indices.
func (p Path) Steps() []string {
	steps := strings.Split(string(p), "/")[1:]
	for i, step := range steps {
		steps[i] = unescapeStep.Replace(step)
	}
	return steps
}

// Parent is the path that holds p. The root is its own parent.
func (p Path) Parent() Path { return p[:max(strings.LastIndexByte(string(p), '/'), 0)] }

// String formats p for people: requests[0].resources.gpu.
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p.Steps() {
		if _, err := strconv.ParseUint(step, 10, 32); err == nil {
			text.WriteString("[" + step + "]")
		} else if identifier.MatchString(step) {
			text.WriteString("." + step)
		} else {
			text.WriteString("[" + strconv.Quote(step) + "]")
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
