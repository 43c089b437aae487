package usage

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
)

// Block is many spans in the compact form in which they are stored. A released encoding never changes.
//
// Spans and each of Labels are a column: numbers and texts in a row, in base64. A number is a varint. A text is the
// number of its first appearance in the column, counted from 0, and at that appearance also its length and its bytes.
type Block struct {
	// No span counts before From or after To. A reset of the clock lowers To, and leaves the spans as they are.
	From, To int64
	// Spans has, for each span: its start less that of the span before, its length, its project, its owner, and the
	// length of its hardware; and then for each hardware its model, its type and the numbers of its rate.
	Spans string
	// Labels has a column for each key of a label, with the value for each span.
	Labels map[string]string
}

// errDamagedBlock is the error for a block that [NewBlock] did not write.
var errDamagedBlock = errors.New("its spans cannot be decoded")

// NewBlock encodes spans. It reports false if none of them has any length.
func NewBlock(spans []Span) (Block, bool) {
	spans = slices.DeleteFunc(slices.Clone(spans), func(span Span) bool { return span.From >= span.To })
	if len(spans) == 0 {
		return Block{}, false
	}
	block := Block{From: spans[0].From, To: spans[0].To, Labels: map[string]string{}}
	var column columnWriter
	var previousFrom int64
	for _, span := range spans {
		block.From = min(block.From, span.From)
		block.To = max(block.To, span.To)
		column.number(span.From - previousFrom)
		column.number(span.To - span.From)
		column.holding(span.Holding)
		previousFrom = span.From

		for key := range span.Holding.Labels {
			if block.Labels[key] == "" {
				block.Labels[key] = labelColumn(spans, key)
			}
		}
	}
	block.Spans = column.encoded()
	return block, true
}

func labelColumn(spans []Span, key string) string {
	var column columnWriter
	for _, span := range spans {
		column.text(span.Holding.Labels[key])
	}
	return column.encoded()
}

// Each calls visit with each span, which has those labels that the block has columns for. The span is reused, so
// visit must keep nothing of it but its strings.
func (b Block) Each(visit func(*Span)) error {
	type label struct {
		key    string
		column *columnReader
	}
	var labels []label
	for key, encoded := range b.Labels {
		labels = append(labels, label{key, newColumnReader(encoded)})
	}

	column := newColumnReader(b.Spans)
	span := Span{Holding: Holding{Labels: make(map[string]string, len(labels))}}
	for len(column.rest) > 0 && !column.damaged {
		span.From += column.number()
		span.To = min(span.From+column.number(), b.To)
		column.holding(&span.Holding)
		for _, label := range labels {
			span.Holding.Labels[label.key] = label.column.text()
		}
		visit(&span)
	}
	if column.damaged || slices.ContainsFunc(labels, func(l label) bool { return l.column.damaged }) {
		return errDamagedBlock
	}
	return nil
}

type columnWriter struct {
	bytes []byte
	// numberOf has the texts that have appeared.
	numberOf map[string]int64
}

func (w *columnWriter) number(n int64) { w.bytes = binary.AppendVarint(w.bytes, n) }

func (w *columnWriter) text(text string) {
	if number, hasAppeared := w.numberOf[text]; hasAppeared {
		w.number(number)
		return
	}
	if w.numberOf == nil {
		w.numberOf = map[string]int64{}
	}
	number := int64(len(w.numberOf))
	w.numberOf[text] = number
	w.number(number)
	w.number(int64(len(text)))
	w.bytes = append(w.bytes, text...)
}

func (w *columnWriter) holding(holding Holding) {
	w.text(holding.Project)
	w.text(holding.Owner)
	w.number(int64(len(holding.Hardware)))
	for _, hardware := range holding.Hardware {
		w.text(hardware.Model)
		w.text(hardware.Type)
		for _, units := range hardware.Rate {
			w.number(units)
		}
	}
}

func (w *columnWriter) encoded() string { return base64.StdEncoding.EncodeToString(w.bytes) }

// columnReader reads what a [columnWriter] wrote. Where it cannot, it gives a zero value and sets damaged.
type columnReader struct {
	// all is the whole column. The texts are parts of it, so that they need no memory of their own.
	all     string
	rest    []byte
	texts   []string
	damaged bool
}

func newColumnReader(encoded string) *columnReader {
	bytes, err := base64.StdEncoding.DecodeString(encoded)
	return &columnReader{all: string(bytes), rest: bytes, damaged: err != nil}
}

func (r *columnReader) number() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.damaged = true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// numberUpTo reads a number that lies between 0 and most.
func (r *columnReader) numberUpTo(most int) int {
	n := r.number()
	if n < 0 || n > int64(most) {
		r.damaged = true
		return 0
	}
	return int(n)
}

func (r *columnReader) text() string {
	if number := r.numberUpTo(len(r.texts)); number < len(r.texts) {
		return r.texts[number]
	}
	length := r.numberUpTo(len(r.all))
	if length > len(r.rest) {
		r.damaged = true
		return ""
	}
	start := len(r.all) - len(r.rest)
	text := r.all[start : start+length]
	r.rest = r.rest[length:]
	r.texts = append(r.texts, text)
	return text
}

// holding reads into a holding, and reuses its list of hardware.
func (r *columnReader) holding(holding *Holding) {
	holding.Project = r.text()
	holding.Owner = r.text()
	holding.Hardware = holding.Hardware[:0]
	for range r.numberUpTo(len(r.rest)) {
		hardware := Hardware{Model: r.text(), Type: r.text()}
		for measure := range hardware.Rate {
			hardware.Rate[measure] = r.number()
		}
		holding.Hardware = append(holding.Hardware, hardware)
	}
}
