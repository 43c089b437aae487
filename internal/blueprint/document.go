package blueprint

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// MaxBytes bounds a blueprint, as saved and with its aliases expanded.
const MaxBytes = 1 << 20

const maxDepth = 64

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// document parses the YAML, and returns its top node with no alias left in it.
func (r *reader) document(source string) *yaml.Node {
	if len(source) > MaxBytes {
		r.report(1, "The blueprint is %s bytes long, and the limit is 1 MiB. Move long scripts into files.", spell.Int(len(source)))
		return nil
	}
	source, ok := r.decode(source)
	if !ok {
		return nil
	}
	documents, err := parse(source)
	switch {
	case err != nil:
		r.syntaxError(source, err)
	case len(documents) == 0:
		r.report(1, "The blueprint is empty. Give it resources, grains or both.")
	case len(documents) > 1:
		r.failf(documents[1], "A second YAML document starts here, and a blueprint is one. Remove the --- before it, or split the file.")
	default:
		if left := MaxBytes; r.expand(documents[0], nil, 0, &left) {
			return documents[0]
		}
	}
	return nil
}

// decode brings a file to UTF-8 and LF, with no byte-order mark.
func (r *reader) decode(source string) (string, bool) {
	if decoded, _, err := transform.String(unicode.BOMOverride(encoding.Nop.NewDecoder()), source); err == nil {
		source = decoded
	}
	source = newlines.Replace(source)
	if _, valid, err := transform.String(encoding.UTF8Validator, source); err != nil {
		r.report(1+strings.Count(source[:valid], "\n"), "This line is not UTF-8. Save the file as UTF-8.")
		return "", false
	}
	return source, true
}

// parse returns the documents that are not empty.
func parse(source string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(source)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
}

var (
	position   = regexp.MustCompile(`^yaml: (line \d+: )?`)
	falseSpace = regexp.MustCompile(`^(?:[ -]*|[^:]*:)\x{a0}`)
)

// faultyLine is the first line at which the text so far fails as the whole does.
// The library's own number is often that of an enclosing block, or missing.
func faultyLine(source string, failure error) int {
	var ends []int
	end := 0
	for line := range strings.Lines(source) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, err := parse(source[:ends[i]])
		return err != nil && err.Error() == failure.Error()
	})
}

func (r *reader) syntaxError(source string, err error) {
	line := faultyLine(source, err)
	// A line that only looks like "key: value" reads as text, and fails the next.
	lines := strings.SplitN(source, "\n", line+1)
	for i := max(line-2, 0); i < line; i++ {
		if falseSpace.MatchString(lines[i]) {
			r.report(i+1, "This line has a no-break space where YAML needs a plain one, as pasted text may. Type the spaces again.")
			return
		}
	}
	message := position.ReplaceAllString(err.Error(), "")
	r.report(line, "This is not valid YAML: %.200s.%s", message, syntaxHint(message, lines[line-1]))
}

func syntaxHint(message, line string) string {
	switch {
	case strings.HasPrefix(line, "```"):
		return " Remove the ``` lines of Markdown around the blueprint."
	case strings.Contains(message, "cannot start any token"), strings.Contains(message, "tab character"):
		return " Indent with spaces, not tabs, and quote a value that starts with @, ` or %."
	case strings.Contains(message, "mapping values"), strings.Contains(message, "expected key"), strings.Contains(message, "expected '-'"):
		return ` Check the indentation, and quote the whole of a value that holds ": " or starts with {{.`
	}
	return ""
}

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!map", "!!seq", "!!merge"}

// expand replaces each alias below node with what it names. It counts the bytes
// that a copy would take, though none is made, and blames the outermost alias.
func (r *reader) expand(node, alias *yaml.Node, depth int, left *int) bool {
	blamed := node
	if alias != nil {
		blamed = alias
	}
	*left -= len(node.Value) + 1
	switch {
	case *left < 0:
		r.failf(blamed, "With its aliases expanded, the blueprint is over the limit of 1 MiB. Use fewer aliases.")
		return false
	case depth > maxDepth:
		r.failf(blamed, "The YAML is nested deeper than the limit of %d. Check for an alias inside its own anchor.", maxDepth)
		return false
	case !slices.Contains(standardTags, node.ShortTag()):
		r.failf(node, "dibs does not read the YAML tag %s. If it is part of the value, quote the value.", spell.Quote(node.Tag))
		return false
	}
	for i, child := range node.Content {
		via := alias
		if child.Kind == yaml.AliasNode {
			if node.Content[i] = child.Alias; via == nil {
				via = child
			}
		}
		if !r.expand(node.Content[i], via, depth+1, left) {
			return false
		}
	}
	return true
}
