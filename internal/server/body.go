package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// decodeBody decodes a JSON body, which may start with a byte order mark. Its errors complete the sentence
// "The body cannot be read: ...".
func decodeBody(body []byte, into any) error {
	// encoding/json would silently replace invalid bytes.
	if !utf8.Valid(body) {
		return errors.New("it is not UTF-8, so save it as that")
	}
	err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("it is not JSON: %w, at byte %d", syntax, syntax.Offset)
	}
	// The schema has already checked every type. What remains is a number, such as 1e3, that does not fit its field.
	if number, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && number.Field != "" {
		return fmt.Errorf("%s cannot take the %s; write a whole number in range, with no point or exponent",
			number.Field, number.Value)
	}
	return err
}
