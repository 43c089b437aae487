package blueprint

import (
	"cmp"
	"errors"
	"io"
	"regexp"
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
		r.report(1, "The blueprint is %s bytes long, and the limit is 1 MiB. Move long scripts into files.",
			spell.Int(len(source)))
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
		r.failf(documents[1], "A second YAML document starts here, and a blueprint is one. "+
			"Remove the --- before it, or split the file.")
	default:
		bytesLeft := MaxBytes
		if r.expandAliases(documents[0], nil, 0, &bytesLeft) {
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
	_, validBytes, err := transform.String(encoding.UTF8Validator, source)
	if err != nil {
		line := 1 + strings.Count(source[:validBytes], "\n")
		r.report(line, "This line is not UTF-8. Save the file as UTF-8.")
		return "", false
	}
	return source, true
}

// parse returns the documents that are not empty.
func parse(source string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(source))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		if !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
}

var (
	libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	// noBreakSpace matches a line with U+00A0 in its indentation or after its first colon.
	noBreakSpace = regexp.MustCompile(`^(?:[ -]*|[^:]*:)\x{a0}`)
)

// faultyLine finds the line of a syntax error, by a binary search for the fewest lines that give the same error.
// The line number in the library's own message is often that of an enclosing block, or is missing.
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
	// With a no-break space, "key: value" reads as plain text, and the error may be on the line after it.
	lines := strings.SplitN(source, "\n", line+1)
	for i := max(line-2, 0); i < line; i++ {
		if noBreakSpace.MatchString(lines[i]) {
			r.report(i+1, "This line has a no-break space where YAML needs a plain one, as pasted text may. "+
				"Type the spaces again.")
			return
		}
	}
	message := libraryPrefix.ReplaceAllString(err.Error(), "")
	r.report(line, "This is not valid YAML: %.200s.%s", message, syntaxHint(message, lines[line-1]))
}

// syntaxHint returns advice for common syntax errors. The library gives no error codes, so this reads its messages.
func syntaxHint(message, line string) string {
	switch {
	case strings.HasPrefix(line, "```"):
		return " Remove the ``` lines of Markdown around the blueprint."
	case strings.Contains(message, "cannot start any token"), strings.Contains(message, "tab character"):
		return " Indent with spaces, not tabs, and quote a value that starts with @, ` or %."
	case strings.Contains(message, "mapping values"),
		strings.Contains(message, "expected key"),
		strings.Contains(message, "expected '-'"):
		return ` Check the indentation, and quote the whole of a value that holds ": " or starts with {{.`
	}
	return ""
}

// expandAliases replaces each alias below node with the node that it names, and reports whether the result
// is within the limits. No copy is made, but the bytes that a copy would take are subtracted from bytesLeft.
// outerAlias is the first alias on the way to node, or nil. A problem is reported on its line.
func (r *reader) expandAliases(node, outerAlias *yaml.Node, depth int, bytesLeft *int) bool {
	at := cmp.Or(outerAlias, node)
	*bytesLeft -= len(node.Value) + 1
	if *bytesLeft < 0 {
		r.failf(at, "With its aliases expanded, the blueprint is over the limit of 1 MiB. Use fewer aliases.")
		return false
	}
	if depth > maxDepth {
		r.failf(at, "The YAML is nested deeper than the limit of %d. Check for an alias inside its own anchor.",
			maxDepth)
		return false
	}
	for i, child := range node.Content {
		childAlias := outerAlias
		if child.Kind == yaml.AliasNode {
			node.Content[i] = child.Alias
			childAlias = cmp.Or(outerAlias, child)
		}
		if !r.expandAliases(node.Content[i], childAlias, depth+1, bytesLeft) {
			return false
		}
	}
	return true
}
