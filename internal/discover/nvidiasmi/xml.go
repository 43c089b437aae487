package nvidiasmi

import (
	"encoding/xml"
	"io"
	"regexp"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const xmlRoot = "<nvidia_smi_log>"

var xmlStart = regexp.MustCompile(`<\?xml|<!DOCTYPE nvidia_smi_log|` + xmlRoot)

// xmlLog is the part of the output of -q -x that is read.
type xmlLog struct {
	Attached *int     `xml:"attached_gpus"`
	GPUs     []xmlGPU `xml:"gpu"`
}

type xmlGPU struct {
	BusID   string `xml:"id,attr"`
	Product string `xml:"product_name"`
	UUID    string `xml:"uuid"`
	Memory  string `xml:"fb_memory_usage>total"`
	MIGMode string `xml:"mig_mode>current_mig"`
}

// IsXML reports whether the text is the output of -q -x.
func IsXML(text string) bool { return strings.Contains(source.Head(text), xmlRoot) }

// readXML numbers the cards in the order of the log, which is the order of their indices.
func (r *reader) readXML(text string) {
	if strings.Count(text, xmlRoot) > 1 {
		r.listing.Failf(source.Whole, "It has several logs. Save each machine's in a file named for the machine.")
		return
	}
	start := r.listing.SkipTo(text, xmlStart, "XML")
	decoder := xml.NewDecoder(strings.NewReader(text[start:]))
	// The text is already decoded, whatever encoding it declares.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	var log xmlLog
	if err := decoder.Decode(&log); err != nil {
		r.listing.Failf(source.LineAt(text, start+int(decoder.InputOffset())),
			"This is not valid XML: %v. Save the output of nvidia-smi -q -x again.", err)
		return
	}
	if log.Attached != nil && *log.Attached != len(log.GPUs) {
		r.listing.Failf(source.Whole, "It describes %s, and attached_gpus is %d. "+
			"Save the output of nvidia-smi -q -x again, without -i.", spell.Count(len(log.GPUs), "card"), *log.Attached)
		return
	}
	for i, gpu := range log.GPUs {
		if r.listing.Stopped() {
			return
		}
		r.readXMLCard(int64(i), gpu)
	}
}

func (r *reader) readXMLCard(index int64, gpu xmlGPU) {
	at := source.Place("card " + spell.Quote(gpu.BusID))
	card := source.Cards{
		Index:     &index,
		Product:   strings.TrimSpace(gpu.Product),
		MemoryMiB: parseMemoryMiB(strings.TrimSpace(gpu.Memory)),
		MIG:       strings.TrimSpace(gpu.MIGMode) == "Enabled",
	}
	if table.IsMissing(card.Product) || card.Product == "Unknown Error" || strings.HasPrefix(card.Product, "GPU ") {
		r.listing.Failf(at, "nvidia-smi gives %s as the product name. Mend the card, and save the output again.",
			spell.Quote(card.Product))
		return
	}
	if uuid := strings.TrimSpace(gpu.UUID); strings.HasPrefix(uuid, "GPU-") {
		card.UUID = uuid
	}
	r.addCard(at, "", card)
}
