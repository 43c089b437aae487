package discover

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/gabriel-vasile/mimetype"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/unicode/norm"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
)

var errTooLarge = errors.New("too large")

// plainLines makes line ends plain. It drops byte-order marks, also those of files joined with cat, and DOS's end
// of file.
var plainLines = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "", "\x1a", "")

// These match what a terminal or a chat adds to text.
var (
	colourCode = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")
	codeFence  = regexp.MustCompile("\\A\\s*```\\w*|```\\s*\\z")
)

// readText returns a source as UTF-8 with plain line ends, in the normal form (NFC) in which Terraform keeps text.
func readText(report *source.Report, s Source, encodingName string) (string, bool) {
	data, err := s.readAll()
	if errors.Is(err, errTooLarge) {
		report.Failf(source.Whole, "It is larger than the limit of 64 MiB. Split it into several files. "+
			"Kubernetes' list shrinks most through jq -c 'del(.items[].status.images)'.")
		return "", false
	}
	if err != nil {
		report.Failf(source.Whole, "It cannot be read: %v.", withoutPath(err))
		return "", false
	}

	decoded, _ := encodingOf(report, data, encodingName).NewDecoder().Bytes(data) // It marks errors with U+FFFD.
	text := norm.NFC.String(plainLines.Replace(string(decoded)))
	if i := max(strings.IndexByte(text, 0), strings.Index(text, "\ufffd")); i >= 0 {
		reportNotText(report, data, source.LineAt(text, i))
		return "", false
	}
	text = colourCode.ReplaceAllString(text, "")
	if strings.Contains(text, "```") {
		text = codeFence.ReplaceAllString(text, "")
	}
	return text, true
}

func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

// readAll takes in at most the limit, and nothing of a file that is known to be past it.
func (s Source) readAll() ([]byte, error) {
	reader := s.Reader
	if reader == nil {
		file, err := os.Open(s.Path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		reader = file
	}
	if file, ok := reader.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > MaxFileBytes {
			return nil, errTooLarge
		}
	}
	data, err := io.ReadAll(io.LimitReader(reader, MaxFileBytes+1))
	if len(data) > MaxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}

// encodingOf goes by a byte-order mark, or else by the name that the user gave. Without either, it names UTF-8 or
// Windows-1252 to the library, whose own choice between them rests on only the first 1,024 bytes.
func encodingOf(report *source.Report, data []byte, name string) encoding.Encoding {
	unmarked := "utf-8"
	if !utf8.Valid(data) {
		unmarked = "windows-1252"
	}
	found, foundName, _ := charset.DetermineEncoding(data, `text/plain; charset="`+cmp.Or(name, unmarked)+`"`)
	if name == "" && foundName == "windows-1252" {
		report.Notef(source.Whole, "It is not UTF-8, so it is read as Windows-1252, "+
			"which Excel writes in western Europe and the Americas. If letters come out wrong, pass --encoding.")
	}
	return found
}

// reportNotText says what kind of file some data is, if that tells the user what to do.
func reportNotText(report *source.Report, data []byte, at source.Place) {
	for kind := mimetype.Detect(data); kind != nil; kind = kind.Parent() {
		switch kind.String() {
		case "application/zip", "application/x-ole-storage":
			report.Failf(source.Whole, "It is a workbook or a zip file. Save the sheet as CSV.")
			return
		case "application/gzip", "application/x-bzip2", "application/x-xz", "application/zstd":
			report.Failf(source.Whole, "It is compressed. Unpack it first.")
			return
		}
	}
	report.Failf(at, "This is not text, or is damaged or in another encoding. Save it as UTF-8, or pass --encoding.")
}
