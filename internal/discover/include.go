package discover

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/slurm"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxIncludedFiles bounds the work that one slurm.conf can cause.
const maxIncludedFiles = 1000

// includer reads the files that one slurm.conf includes.
type includer struct {
	run *run
	// path and text are those of the slurm.conf. The path is empty for standard input.
	path, text string
	// earlier has the files that were read before this slurm.conf.
	earlier      map[string]bool
	files, bytes int
}

func (r *run) newIncluder(path, text string) *includer {
	in := &includer{run: r, path: path, text: text, earlier: map[string]bool{}, bytes: len(text)}
	for file := range r.slurmFiles {
		in.earlier[file] = true
	}
	if path != "" {
		r.slurmFiles[absolute(path)] = true
	}
	return in
}

// absolute returns "" for standard input.
func absolute(path string) string {
	if path == "" {
		return ""
	}
	full, _ := filepath.Abs(path) // It fails only without a working folder, where no relative path opens either.
	return full
}

// include is a [slurm.Includer]. It skips a file that the user has also supplied, by joining it to the slurm.conf
// or by naming it as another source.
func (in *includer) include(report *source.Report, at source.Place, pattern string) []slurm.File {
	paths := in.find(pattern)
	if len(paths) == 0 {
		reason := "it is neither there nor beside this file"
		if in.path == "" {
			reason = "standard input may come from another machine"
		}
		report.Notef(at, "The included file %s is not read, since %s. "+
			"If it defines nodes, use the output of scontrol show nodes.", spell.Quote(pattern), reason)
	}
	var files []slurm.File
	for _, path := range paths {
		if in.earlier[absolute(path)] {
			continue
		}
		var own source.Report
		text, ok := readText(&own, Source{Path: path}, in.run.options.Encoding)
		if !ok {
			report.Notef(at, "The included file %s is not read. %s", spell.Quote(path), own.Problems[0].Message.Text)
			continue
		}
		text = withPlainSpaces(text)
		in.files++
		in.bytes += len(text)
		if in.files > maxIncludedFiles || in.bytes > MaxFileBytes {
			report.Stopf(at, "The included files are past the limit of %s files or 64 MiB. "+
				"Use the output of scontrol show nodes.", spell.Int(maxIncludedFiles))
			return nil
		}
		isJoined := text != in.text && slurm.DefinesNodes(text) && strings.Contains(in.text, strings.TrimSpace(text))
		if isJoined {
			continue
		}
		in.run.slurmFiles[absolute(path)] = true
		report.Notef(at, "The included file %s is read.", spell.Quote(path))
		files = append(files, slurm.File{Name: filepath.Base(path), Text: text})
	}
	return files
}

// find returns the regular files that an Include line names. Slurm takes a relative path from the folder of the
// slurm.conf. That file may be a copy from another machine, so an absolute path is first looked for beside it.
func (in *includer) find(pattern string) []string {
	if in.path == "" {
		return nil
	}
	folder := filepath.Dir(in.path)
	if !filepath.IsAbs(pattern) && !strings.HasPrefix(pattern, "/") {
		return regularFiles(folder, pattern)
	}
	if files := regularFiles("", pattern); len(files) > 0 && strings.HasPrefix(pattern, absolute(folder)) {
		return files
	}
	// For "/etc/slurm/nodes.d/*.conf", try "etc/slurm/nodes.d/*.conf", then "slurm/nodes.d/*.conf", and so on.
	parts := strings.Split(strings.TrimPrefix(filepath.ToSlash(pattern), "/"), "/")
	for i := range parts {
		tail := filepath.Join(parts[i:]...)
		if i == len(parts)-1 && strings.HasPrefix(tail, "*") {
			break // A bare wildcard would match the slurm.conf itself.
		}
		if files := regularFiles(folder, tail); len(files) > 0 {
			return files
		}
	}
	return regularFiles("", pattern)
}

var globEscaper = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

func regularFiles(folder, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(globEscaper.Replace(folder), pattern)) // A bad pattern matches nothing.
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	})
}
