package discover

import (
	"regexp"
	"strings"
)

// headBytes is how much of a text decides its format. Only slurm.conf has a long preamble.
const headBytes = 64 << 10

var (
	jsonStart = regexp.MustCompile(`(?m)^\s*(\{\s*("|$)|\[\s*\{)`)
	yamlNodes = regexp.MustCompile(`(?m)^apiVersion: v1$`)
	nodeTable = regexp.MustCompile(`(?m)^NAME +STATUS +ROLES`)
	smiBoxes  = regexp.MustCompile(`\| NVIDIA-SMI \d`)
)

func head(text string) string { return text[:min(len(text), headBytes)] }

// detect is the format of a text, or "" if it has none.
func (r *reader) detect(text string) Format {
	if r.Format != "" {
		return r.Format
	}
	top := splitListing(head(text))
	switch {
	case jsonStart.MatchString(head(text)) && strings.Contains(text, `"metadata"`):
		return Kubernetes
	case top.isList():
		return NvidiaSMI
	case definesNodes(text):
		return Slurm
	case smiBoxes.MatchString(head(text)):
		return ""
	}
	// A spreadsheet's title or data may look like a card, so its header outweighs a listing that has none.
	t, isSMI := r.smiTable(top.text())
	if _, isSheet := r.sheetTable(text); isSheet && (!isSMI || t.header.number == 0) {
		return CSV
	} else if isSMI || r.Query != nil {
		return NvidiaSMI
	}
	return ""
}

// unrecognised says how to get a text that can be read.
func unrecognised(text string) string {
	switch start := head(text); {
	case smiBoxes.MatchString(start):
		return "This is nvidia-smi's summary, which cuts names short. Save the output of nvidia-smi -L."
	case strings.Contains(start, "NVIDIA-SMI has failed"), strings.Contains(start, "Failed to initialize NVML"):
		return "nvidia-smi failed on that machine, and this is its error. Mend the driver, and save the output again."
	case yamlNodes.MatchString(start), nodeTable.MatchString(start):
		return "This is kubectl's output in another format. Save that of kubectl get nodes -o json."
	case strings.Contains(strings.ToLower(start), "slurmctldhost"):
		return noSlurmNodes
	default:
		return "It is not the output of nvidia-smi -L or --query-gpu, kubectl get nodes -o json or scontrol show nodes, nor a slurm.conf. " + needsHeader
	}
}
