package discover_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover"
)

var fixtures = []string{
	"sheet.csv", "smi-list.txt", "smi-query.csv", "nodes.json", "slurm.conf", "scontrol.txt", "scontrol-oneliner.txt",
	"sinfo-pipes.txt", "sinfo-columns.txt", "pbsnodes-torque.txt", "pbsnodes-pro.txt", "resourceslices.yaml",
	"listings/smi.xml",
}

func encoded(e encoding.Encoding) func(string) string {
	return func(text string) string {
		text, _ = e.NewEncoder().String(text) // a failure gives "", which no test accepts
		return text
	}
}

func replacing(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

func TestEveryFormatReadsTheSameHoweverItWasSaved(t *testing.T) {
	for how, save := range map[string]func(string) string{
		"byte-order mark":    encoded(unicode.UTF8BOM),
		"UTF-16":             encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16 big-endian":  encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"Windows-1252":       encoded(charmap.Windows1252),
		"decomposed accents": norm.NFD.String,
		"CRLF":               replacing("\n", "\r\n"),
		"CR":                 replacing("\n", "\r"),
		"trailing spaces":    replacing("\n", "  \n"),
		"hard spaces":        replacing(" ", "\u00a0"),
		"colours":            replacing("\n", "\x1b[0m\n\x1b[1;32m"),
		"no last line end":   strings.TrimSpace,
		"a prompt above":     func(text string) string { return "\n$ the command that was run\n\n" + text },
		"a code fence":       func(text string) string { return "```text\n" + text + "```\n" },
	} {
		for _, name := range fixtures {
			t.Run(name+"/"+how, func(t *testing.T) {
				clean := fixture(t, name)
				expectInstances(
					t, mustRead(t, options{}, save(clean)), describe(mustRead(t, options{}, clean).Instances)...,
				)
			})
		}
	}
}

func TestWhatCannotBeReadSaysWhatToSave(t *testing.T) {
	expectReadings(t, map[string]reading{
		"empty":       {input: " \n", refusal: "It is empty"},
		"workbook":    {input: "PK\x03\x04\x14\x00", refusal: "Save the sheet as CSV"},
		"binary":      {input: "name,cpu\na,1\x00", refusal: "line 2: This is not text"},
		"prose":       {input: "Dear all,\nthe GPUs are back.", refusal: "--column HEADER=name"},
		"header only": {input: "name,cpu\n", refusal: "It lists no machines"},
		"summary": {
			input: "| NVIDIA-SMI 550.54.15   Driver Version: 550.54.15 |\n| GPU  Name |", refusal: "nvidia-smi -L",
		},
		"no driver": {
			input:   "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.",
			refusal: "nvidia-smi failed on that machine",
		},
		"kubectl table": {input: "NAME   STATUS   ROLES   AGE\na   Ready   <none>   1d", refusal: "-o json"},
		"wrong format": {
			input:   "name,cpu\na,1",
			options: options{Format: discover.Kubernetes},
			refusal: "line 1: This is not valid JSON",
		},
		"named encoding": {
			input:     "name,site\na,\xcc\xee\xf1\xea\xe2\xe0",
			options:   options{Encoding: "windows-1251"},
			instances: "a site:Москва",
		},
		"UTF-16 with no mark": {input: "n\x00a\x00m\x00e\x00\n\x00a\x00", refusal: "or pass --encoding"},
		"UTF-16 by name": {
			input: "n\x00a\x00m\x00e\x00\n\x00a\x00", options: options{Encoding: "utf-16le"}, instances: "a",
		},
		"UTF-32":          {input: "\xff\xfe\x00\x00n\x00\x00\x00", refusal: "Save it as UTF-8"},
		"likely encoding": {input: "name,site\na,Z\xfcrich", instances: "a site:Zürich", note: "read as Windows-1252"},
		"unused option": {
			input:     "name\na",
			options:   options{Models: map[string]string{"h10": "H100"}},
			instances: "a",
			note:      `--model "h10" had no effect`,
		},
	})
}

// endless counts what is read of an input that never ends.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestAStreamIsReadOnlyUpToTheLimit(t *testing.T) {
	stream := &endless{}
	_, err := discover.Read(options{}, discover.Source{Reader: stream})
	if err == nil || stream.read != discover.MaxFileBytes+1 {
		t.Fatalf("got %v after %d bytes", err, stream.read)
	}
	expectPhrases(t, err.Error(), "standard input: It is larger than the limit of 64 MiB")
}

func TestAFilePastTheLimitIsRefusedUnread(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "huge.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.Truncate(discover.MaxFileBytes + 1); err != nil {
		t.Fatal(err)
	}
	_, err = discover.Read(options{}, discover.Source{Path: "huge.csv", Reader: file})
	if offset, _ := file.Seek(0, io.SeekCurrent); err == nil || offset != 0 {
		t.Fatalf("got %v after %d bytes", err, offset)
	}
	expectPhrases(t, err.Error(), "limit of 64 MiB")
}

func TestErrorsStopAtTwenty(t *testing.T) {
	_, err := read(options{}, "name,cpu\n"+strings.Repeat(",1\n", 1000))
	lines := strings.Split(err.Error(), "\n")
	if len(lines) != 21 || !strings.Contains(lines[20], "stopped at 20 errors") {
		t.Errorf("got %v", err)
	}
}
