package discover

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/unicode/norm"
)

// signatures are the first bytes of files that are not text, with what to do.
var signatures = map[string]string{
	"PK\x03\x04":       "It is a workbook or a zip file. Save the sheet as CSV.",
	"\xd0\xcf\x11\xe0": "It is an Excel workbook. Save the sheet as CSV.",
	"\x1f\x8b":         "It is compressed. Unpack it first, as with gunzip.",
}

// tidy makes line ends plain, and drops byte-order marks, also those of files
// joined with cat, and DOS's end of file. It copies only text that has them.
func tidy(text string) string {
	for _, pair := range [][2]string{{"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}, {"\ufeff", ""}, {"\x1a", ""}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

// debris is what a terminal or a chat adds to text: colours, and the lines of a code fence.
var debris = map[string]*regexp.Regexp{
	"\x1b[": regexp.MustCompile("\x1b\\[[0-9;]*[mK]"),
	"```":   regexp.MustCompile("\\A\\s*```\\w*|```\\s*\\z"),
}

// text reads a source as UTF-8 with plain line ends, in the normal form (NFC) in
// which Terraform keeps all text.
func (r *reader) text(source Source) (string, bool) {
	data, ok := r.bytes(source)
	if !ok {
		return "", false
	}
	for signature, advice := range signatures {
		if bytes.HasPrefix(data, []byte(signature)) {
			r.failf(whole, "%s", advice)
			return "", false
		}
	}
	if from := r.encodingOf(data); from != nil {
		data, _ = from.NewDecoder().Bytes(data) // decoders mark what they cannot read with U+FFFD
	}
	text := norm.NFC.String(tidy(string(data)))
	for sign, pattern := range debris {
		if strings.Contains(text, sign) {
			text = pattern.ReplaceAllString(text, "")
		}
	}
	if i := max(strings.IndexByte(text, 0), strings.Index(text, "\ufffd")); i >= 0 {
		r.failf(lineAt(text, i), "This is not text, or is damaged or in another encoding. Save it as UTF-8, or pass --encoding.")
		return "", false
	}
	if strings.TrimSpace(text) == "" {
		r.failf(whole, "It is empty. If a command wrote it, check that the command succeeded.")
		return "", false
	}
	return text, true
}

func lineAt(text string, offset int) place {
	return line(1 + strings.Count(text[:min(offset, len(text))], "\n"))
}

var errTooLarge = errors.New("too large")

func (r *reader) bytes(source Source) ([]byte, bool) {
	data, err := source.read()
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if errors.Is(err, errTooLarge) {
		r.failf(whole, "It is larger than the limit of 64 MiB. Split it into several files. "+
			"Kubernetes' list shrinks most through jq -c 'del(.items[].status.images)'.")
	} else if err != nil {
		r.failf(whole, "It cannot be read: %v.", err)
	}
	return data, err == nil
}

// read takes in at most the limit, and nothing of a file that is known to be past it.
func (s Source) read() ([]byte, error) {
	if s.Reader == nil {
		file, err := os.Open(s.Path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		s.Reader = file
	}
	if file, ok := s.Reader.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > MaxFileBytes {
			return nil, errTooLarge
		}
	}
	data, err := io.ReadAll(io.LimitReader(s.Reader, MaxFileBytes+1))
	if len(data) > MaxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}

// encodingOf is nil for UTF-8.
func (r *reader) encodingOf(data []byte) encoding.Encoding {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case starts("\xff\xfe"), starts("\xfe\xff"):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case starts("\xef\xbb\xbf"):
		return nil
	case r.Encoding != "":
		named, _ := htmlindex.Get(r.Encoding) // checked with the options
		return named
	case mostlyZero(data, 1):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case mostlyZero(data, 0):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case utf8.Valid(data):
		return nil
	default:
		r.notef(whole, "It is not UTF-8, so it is read as Windows-1252, which Excel writes in western Europe and the Americas. If letters come out wrong, pass --encoding.")
		return charmap.Windows1252
	}
}

// mostlyZero reports whether most of every second byte is 0, as in Latin text in UTF-16.
func mostlyZero(data []byte, first int) bool {
	data = data[:min(len(data), 512)]
	zeros := 0
	for i := first; i < len(data); i += 2 {
		if data[i] == 0 {
			zeros++
		}
	}
	return zeros > len(data)/4
}

// normal is text from outside a source, such as a flag, in the form of [reader.text].
func normal(text string) string { return norm.NFC.String(text) }
