package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// decodeBody reads JSON as editors save it, and words its faults for whoever wrote it.
func decodeBody(body []byte, into any) error {
	if !utf8.Valid(body) { // encoding/json would replace the bytes in silence
		return errors.New("it is not UTF-8, so save it as that")
	}
	err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("it is not JSON: %w, at byte %d", syntax, syntax.Offset)
	}
	// The schema has checked all types but the spelling and size of numbers.
	if number, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && number.Field != "" {
		return fmt.Errorf("%s cannot take the %s; write a whole number in range, with no point or exponent", number.Field, number.Value)
	}
	return err
}
