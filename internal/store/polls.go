package store

import (
	"slices"
	"strconv"
	"time"
)

// idsPerPutOff is how many claims one statement of [Tx.PutOffAskBy] names at most.
const idsPerPutOff = 256

// PutOffAskBy moves the AskBy of many records to a later time, and makes no event. It leaves alone a record whose
// AskBy is later already, and one that has none.
func (tx *Tx) PutOffAskBy(ids []string, askBy time.Time) {
	for some := range slices.Chunk(ids, idsPerPutOff) {
		args := padded(some)
		when := "$" + strconv.Itoa(len(args)+1)
		query := "UPDATE objects SET ask_by = " + when + " WHERE ask_by < " + when
		query += " AND id IN " + placeholders(len(args))
		tx.queue(some[0], statement{query, append(args, askBy.UnixMicro())})
		for _, id := range some {
			tx.unsentIDs[id] = true
		}
	}
}
